"""The tables that grow without limit."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.db.models.functions import Left
from django.http import HttpRequest

from jobs.admin.base import TableAdmin
from jobs.admin.lists import as_id
from jobs.models import AuditEntry, BroadcastRun, NextRun, Notification, Run, RunError


class OutcomeFilter(admin.SimpleListFilter):
    """In place of the state, which no index covers."""

    title = parameter_name = "outcome"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("running", "Running"), ("succeeded", "Succeeded"), ("failed", "Failed")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if self.value() == "running":
            return queryset.filter(
                id__in=list(NextRun.objects.exclude(node=None).values_list("run_id", flat=True))
            )
        conditions: dict[str, dict[str, Any]] = {
            "succeeded": {"reason": None, "ended__isnull": False},
            "failed": {"reason__isnull": False},
        }
        return queryset.filter(**conditions.get(self.value() or "", {}))


@admin.register(Run)
class RunAdmin(TableAdmin):
    list_display = ("id", "job_id", "state", "start", "started", "ended", "value", "reason", "queue")
    list_filter = (OutcomeFilter, "store")
    search_fields = ("id",)
    search_help_text = "A job's id, for its runs. Or # and a run's id."
    raw_id_fields = fixed_fields = ("job",)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        if not (term := search_term.strip()):
            return queryset, False
        number = as_id(term.removeprefix("#"))
        field = "id" if term.startswith("#") else "job_id"
        return queryset.none() if number is None else queryset.filter(**{field: number}), False

    def get_ordering(self, request: HttpRequest) -> tuple[str, ...]:
        """The indexes by job and by store are in order of time."""
        return ("-started",) if request.GET.get("q") or "store__id__exact" in request.GET else ("-pk",)


@admin.register(RunError)
class RunErrorAdmin(TableAdmin):
    is_endless = True
    list_display = ("run_id", "beginning")
    search_fields = ("text",)
    search_help_text = "A run's id, or part of the error."
    raw_id_fields = fixed_fields = ("run",)

    def get_queryset(self, request: HttpRequest) -> QuerySet[RunError]:
        return RunError.objects.defer("text").annotate(beginning=Left("text", 160))

    @admin.display(description="error")
    def beginning(self, row: Any) -> str:
        return row.beginning or ""


@admin.register(BroadcastRun)
class BroadcastRunAdmin(TableAdmin):
    is_endless = True
    list_display = ("id", "job_id", "clone_id", "state", "started", "ended", "reason")
    list_filter = ("state",)
    search_fields = ("clone_id",)
    search_help_text = "A broadcast's job id, or part of a clone id."
    id_fields = ("job_id",)
    raw_id_fields = fixed_fields = ("job",)


@admin.register(Notification)
class NotificationAdmin(TableAdmin):
    is_endless = True
    allows = ("delete",)
    list_display = ("id", "created", "kind", "subject", "destination", "state", "attempts")
    list_filter = ("state", "kind")
    search_fields = ("subject", "destination")
    search_help_text = "A job's id, or part of a subject or destination."
    id_fields = ("job_id",)


@admin.register(AuditEntry)
class AuditEntryAdmin(TableAdmin):
    is_endless = True
    allows = ()
    list_display = ("id", "at", "actor", "via", "action", "subject", "store_id", "job_id")
    search_fields = ("actor", "action", "subject")
    search_help_text = "A job's id, or part of an actor, action or subject."
    id_fields = ("job_id",)
