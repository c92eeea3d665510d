"""What every table's admin shares: superusers only, no lost edits, and writes that go through the store."""

import re
from collections.abc import Callable
from typing import Any, ClassVar

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import DateTimeField, Q, QuerySet, TextField
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from jobs.admin.lists import NewestFirst, as_id, to_the_second
from jobs.domain.access import Actor
from jobs.domain.errors import Invalid, Refused, SchedulerError
from jobs.reports.access import actor_for
from jobs.store import table_rows

MOST_DELETED_AT_ONCE = 1000


class LinesField(forms.CharField):
    """A browser sends every line end as CRLF, which is no edit."""

    def to_python(self, value: Any) -> str | None:
        text = super().to_python(value)
        return text and re.sub(r"\r\n?", "\n", text)

    def has_changed(self, initial: Any, data: Any) -> bool:
        return super().has_changed(self.to_python(initial), data)


class RowForm(forms.ModelForm):
    seen_version = forms.IntegerField(widget=forms.HiddenInput, label="")
    refusal: SchedulerError | None = None  # What the store said to this same POST.

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["seen_version"] = self.instance.version or 0

    @property
    def changed_fields(self) -> list[str]:
        return [name for name in self.changed_data if name != "seen_version"]

    def field_for(self, keyword: str) -> str:
        return keyword

    def clean(self) -> dict[str, Any] | None:
        if isinstance(self.refusal, Invalid):
            for keyword, message in self.refusal.errors.items():
                name = self.field_for(keyword)
                self.add_error(name if name in self.fields else None, message)
        elif self.refusal:
            raise ValidationError(str(self.refusal))
        return super().clean()


class TableAdmin(admin.ModelAdmin):
    form = RowForm
    formfield_overrides: ClassVar[Any] = {TextField: {"form_class": LinesField}}
    ordering = ("-pk",)
    sortable_by = ()
    show_facets = admin.ShowFacets.NEVER
    list_select_related: ClassVar[Any] = ()  # An inner join would hide rows that dangle.
    allows: tuple[str, ...] = ("add", "change", "delete")
    id_fields: tuple[str, ...] = ("pk",)  # What a number in the search box is looked up in.
    fixed_fields: tuple[str, ...] = ()  # Set when the row is added.
    is_endless = False  # The table grows without limit, so a search reads one stretch of it at a time.

    def add_row(self, form: Any, actor: Actor) -> None:
        table_rows.add_row(form.instance, actor)

    def change_row(self, form: Any, actor: Actor, version: int) -> None:
        table_rows.change_row(form.instance, form.changed_fields, actor, version=version)

    def delete_row(self, row: Any, actor: Actor) -> None:
        table_rows.delete_row(row, actor)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return bool(request.user.is_active and getattr(request.user, "is_superuser", False))

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_module_permission(request)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return "add" in self.allows and self.has_module_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        # A run may start while its form is open. The POST then gets the store's explanation, not a bare 403.
        is_shown_running = request.method == "GET" and table_rows.is_running(obj)
        return "change" in self.allows and self.has_module_permission(request) and not is_shown_running

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return "delete" in self.allows and self.has_module_permission(request)

    def get_list_display(self, request: HttpRequest) -> Any:
        times = {field.name for field in self.opts.fields if isinstance(field, DateTimeField)}
        return [to_the_second(name) if name in times else name for name in map(str, self.list_display)]

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[NewestFirst]:
        return NewestFirst

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        if (number := as_id(search_term)) is None:
            return super().get_search_results(request, queryset, search_term)
        return queryset.filter(Q(*((name, number) for name in self.id_fields), _connector=Q.OR)), False

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return (*self.readonly_fields, *(self.fixed_fields if obj else ()))

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        is_editable = obj is None or self.has_change_permission(request, obj)
        return [name for name in super().get_fields(request, obj) if is_editable or name != "seen_version"]

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form: Any = super().get_form(request, obj, change, **kwargs)  # A new class for each call.
        form.refusal = getattr(request, "scheduler_refusal", None)
        return form

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        actor = actor_for(request.user, "admin")
        if change:
            self.change_row(form, actor, form.cleaned_data["seen_version"])
        else:
            self.add_row(form, actor)

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        self.delete_row(obj, actor_for(request.user, "admin"))

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> None:
        actor = actor_for(request.user, "admin")
        for row in queryset:
            self.delete_row(row, actor)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        if len(rows := list(objs[: MOST_DELETED_AT_ONCE + 1])) > MOST_DELETED_AT_ONCE:
            raise Refused(
                f"Delete at most {MOST_DELETED_AT_ONCE:,} rows at once. For history, use Remove Records."
            )
        return super().get_deleted_objects(rows, request)

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            return super().changeform_view(request, *args, **kwargs)
        except (
            SchedulerError
        ) as refusal:  # All is rolled back. Show the form again, as typed, with the cause.
            request.scheduler_refusal = refusal  # type: ignore[attr-defined]
            return super().changeform_view(request, *args, **kwargs)

    def changelist_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return self._showing_refusal(super().changelist_view, request, *args, **kwargs)

    def delete_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return self._showing_refusal(super().delete_view, request, *args, **kwargs)

    def _showing_refusal(
        self, view: Callable[..., HttpResponse], request: HttpRequest, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if request.method != "POST":
            return view(request, *args, **kwargs)
        try:
            with transaction.atomic():
                return view(request, *args, **kwargs)
        except SchedulerError as refusal:
            self.message_user(request, f"{refusal} Nothing was deleted.", messages.ERROR)
            return HttpResponseRedirect(request.get_full_path())
