"""Lists that never count or skip rows, so that they are as quick with millions as with ten."""

from collections.abc import Callable
from typing import Any

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.admin.views.main import ChangeList
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.timezone import localtime

from jobs.domain.errors import Invalid
from jobs.reports.newest_first import newest_first
from jobs.reports.paging import page_of

_CURSORS = ("pk__lt", "cursor")


def as_id(text: str) -> int | None:
    text = text.strip()
    return int(text) if text.removeprefix("-").isdecimal() and len(text) < 19 else None


def to_the_second(field: str) -> Callable[[Any], str]:
    """A column of times. Django's own stops at the minute."""

    @admin.display(description=field)
    def column(row: Any) -> str:
        moment = getattr(row, field)
        return (
            format_html('<span class="nowrap">{}</span>', f"{localtime(moment):%Y-%m-%d %H:%M:%S}")
            if moment
            else "-"
        )

    return column


class NewestFirst(ChangeList):
    """One page and a link to the older rows, in place of numbered pages."""

    def get_filters_params(self, params: Any = None) -> Any:
        return {name: value for name, value in super().get_filters_params(params).items() if name != "cursor"}

    def get_results(self, request: HttpRequest) -> None:
        self.is_first_page = not any(cursor in self.params for cursor in _CURSORS)
        self.result_list, older = self._page(request)
        for cursor in _CURSORS:  # A new search or filter starts from the newest again.
            self.params.pop(cursor, None)
            self.filter_params.pop(cursor, None)
        self.older_url = older and self.get_query_string(older)
        self.newest_url = self.get_query_string()
        self.result_count = self.full_result_count = len(self.result_list)
        self.show_full_result_count = self.can_show_all = self.multi_page = False
        self.show_admin_actions = True

    def _page(self, request: HttpRequest) -> tuple[Any, dict[str, Any] | None]:
        size = self.list_per_page
        if self.queryset.query.order_by[0] == "-started":
            try:
                page = page_of(self.queryset, "-started", self.params.get("cursor"), size)
            except Invalid as invalid:
                raise IncorrectLookupParameters(invalid) from None
            return page.rows, {"cursor": page.next} if page.next else None
        is_filtered = self.has_active_filters or self.query
        if getattr(self.model_admin, "is_endless", False) and is_filtered and as_id(self.query) is None:
            batch = newest_first(
                self.root_queryset, size, as_id(self.params.get("pk__lt", "")), self.queryset
            )
        else:
            batch = newest_first(self.queryset, size)
        return batch.rows, None if batch.older is None else {"pk__lt": batch.older}
