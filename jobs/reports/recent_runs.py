"""The latest runs of several stores together."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Max, OuterRef, QuerySet, Subquery

from jobs.models import Run, Store
from jobs.reports.paging import decode_cursor


def runs_of_stores(runs: QuerySet[Run], stores: QuerySet[Store], cursor: str | None, size: int) -> Any:
    """Enough of `runs` for one page by falling start.

    History is indexed by store and then start, so sorting several stores' runs would read them all. No run
    on the page is older than any one store's own next page, which bounds each store's index range.
    """
    own = runs.filter(store=OuterRef("id"), started__isnull=False).order_by("-started")
    runs = runs.filter(store_id__in=list(stores.values_list("id", flat=True)))
    if cursor:
        try:
            _, (started, _) = decode_cursor(cursor)
            own = own.filter(started__lt=started)
        except (ValueError, TypeError, OverflowError, ValidationError):
            return runs  # Past the runs that have a start, or a cursor that paging will refuse.
    floor = stores.aggregate(floor=Max(Subquery(own.values("started")[size : size + 1])))["floor"]
    return runs if floor is None else runs.filter(started__gte=floor)
