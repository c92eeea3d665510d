"""Jobs, and the tables that hang on one."""

from typing import Any

from django.contrib import admin

from jobs.admin.base import RowForm, TableAdmin
from jobs.domain.access import Actor
from jobs.domain.errors import Invalid
from jobs.domain.states import JobStatus
from jobs.models import Dependency, Job, NextRun, ScheduledOrder
from jobs.store import control, editing
from jobs.store.defining import change_job, create_job
from jobs.store.keywords import KEYWORDS
from jobs.store.table_rows import set_job_status

_FIELD_OF = {keyword: name.removesuffix("_id") for keyword, (name, _) in KEYWORDS.items() if name}


class JobForm(RowForm):
    def field_for(self, keyword: str) -> str:
        return "paused_until" if keyword == "until" else _FIELD_OF.get(keyword.partition(".")[0], keyword)

    def keywords(self) -> dict[str, Any]:
        """What was typed or changed, as `schedule` takes it."""
        changed = self.changed_fields
        return {keyword: self.cleaned_data[name] for keyword, name in _FIELD_OF.items() if name in changed}

    def clean(self) -> dict[str, Any] | None:
        is_paused = self.cleaned_data.get("status") == JobStatus.PAUSED
        if "paused_until" in self.changed_data and self.cleaned_data.get("paused_until") and not is_paused:
            self.add_error("paused_until", "Set the status to Paused too.")
        return super().clean()


@admin.register(Job)
class JobAdmin(TableAdmin):
    """Deleting sets the status to D, as everywhere else: a running job finishes, and history stays."""

    form = JobForm
    list_display = (
        "id",
        "command",
        "title",
        "store_id",
        "status",
        "interval",
        "cron",
        "pool",
        "host",
        "start",
    )
    list_display_links = ("id", "command")
    list_filter = ("status", "store")
    search_fields = ("command", "title", "name")
    search_help_text = "A job's id, or part of its command, title or name."
    raw_id_fields = ("member",)
    fixed_fields = ("store",)
    readonly_fields = ("job_set",)
    fieldsets = (
        (None, {"fields": ("command", "query", "title", "description", "store", "member", "check_name")}),
        ("Status", {"fields": ("status", "paused_until", "seen_version")}),
        ("When", {"fields": ("start", "interval", "cron", "timezone", "end", "calendar", "policy", "when")}),
        ("Where", {"fields": ("pool", "host", "priority", "group")}),
        ("Failures", {"fields": ("retries", "retry_delay", "backoff", "timeout", "pause_after")}),
        ("Mail", {"fields": ("sender", "mail_output", "late_after", "stuck_after")}),
        ("Jobs as code", {"fields": ("name", "job_set")}),
    )

    def add_row(self, form: JobForm, actor: Actor) -> None:
        form.instance.pk = create_job({"member": form.cleaned_data["member"], **form.keywords()}, actor)
        self._set_status(form, actor)

    def change_row(self, form: JobForm, actor: Actor, version: int) -> None:
        was_deleted = editing.lock(Job, form.instance.pk, "job", version).status == JobStatus.DELETED
        if was_deleted:
            self._set_status(form, actor)
        if keywords := form.keywords():
            change_job(form.instance.pk, keywords, actor)
        if not was_deleted:
            self._set_status(form, actor)

    def delete_row(self, row: Job, actor: Actor) -> None:
        control.delete(row.id, actor)

    def _set_status(self, form: JobForm, actor: Actor) -> None:
        if {"status", "paused_until"} & set(form.changed_data):
            set_job_status(
                form.instance.pk, form.cleaned_data["status"], form.cleaned_data["paused_until"], actor
            )


@admin.register(NextRun)
class NextRunAdmin(TableAdmin):
    """As in SQL, the time and the priority can be set; the planner owns the rest."""

    allows = ("change", "delete")
    list_display = ("id", "job_id", "command", "state", "start", "priority", "attempts_left", "queue")
    list_filter = ("state",)
    search_fields = ("job__command",)
    search_help_text = "A job's id, or part of its command."
    id_fields = ("job_id",)
    readonly_fields = (
        "job",
        "state",
        "started",
        "ended",
        "attempts_left",
        "retry_of",
        "queue",
        "result",
        "policy",
    )


@admin.register(Dependency)
class DependencyAdmin(TableAdmin):
    allows = ("add", "delete")
    list_display = ("id", "job_id", "upstream_id", "met_by")
    search_fields = ("job__title",)
    id_fields = ("job_id", "upstream_id")
    raw_id_fields = ("job", "upstream")

    def add_row(self, form: RowForm, actor: Actor) -> None:
        row = form.instance
        try:
            change_job(row.job_id, {"after": [*_other_upstreams(row), row.upstream_id]}, actor)
        except Invalid as invalid:
            raise Invalid({"upstream": " ".join(invalid.errors.values())}) from None
        row.pk = Dependency.objects.get(job_id=row.job_id, upstream_id=row.upstream_id).pk

    def delete_row(self, row: Dependency, actor: Actor) -> None:
        if Job.objects.filter(id=row.job_id).exclude(status=JobStatus.DELETED).exists():
            change_job(row.job_id, {"after": _other_upstreams(row)}, actor)
        else:
            super().delete_row(row, actor)


def _other_upstreams(row: Dependency) -> list[int]:
    others = Dependency.objects.filter(job_id=row.job_id).exclude(upstream_id=row.upstream_id)
    return list(others.values_list("upstream_id", flat=True))


@admin.register(ScheduledOrder)
class ScheduledOrderAdmin(TableAdmin):
    list_display = ("order_id", "job_id")
    search_fields = ("job__title",)
    search_help_text = "An order's or a job's id."
    id_fields = ("order_id", "job_id")
    raw_id_fields = fixed_fields = ("job",)
