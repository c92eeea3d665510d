"""Editing any table's rows directly, for Django admin. Triggers treat it as they treat hand-written SQL."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from django.db import IntegrityError, transaction

from jobs.domain.access import Actor
from jobs.domain.errors import Refused
from jobs.domain.states import PLANNED_STATUSES, SITE_MEMBER, SITE_STORE, JobStatus, RunState
from jobs.models import AuditEntry, BroadcastRun, Job, Member, NextRun, Notification, Run
from jobs.store import audit, control, editing
from jobs.store.transactions import Wake, wake_nodes, writing


def is_running(row: Any) -> bool:
    """Whether a node is working on the row, which then is the node's alone to change."""
    if isinstance(row, NextRun):
        return row.node_id is not None
    if isinstance(row, Run):
        return row.ended is None and NextRun.objects.filter(job_id=row.job_id, run_id=row.id).exists()
    return isinstance(row, BroadcastRun) and row.state == RunState.RUNNING and row.node_id is not None


@contextmanager
def _by_hand() -> Iterator[None]:
    """A transaction in which a trigger's or a constraint's objection becomes a refusal."""
    try:
        with transaction.atomic():
            yield
    except IntegrityError as error:
        raise Refused(str(error).partition("\n")[0]) from None


@_by_hand()
def add_row(row: Any, actor: Actor) -> None:
    actor.require()
    row.save(force_insert=True)
    _record(actor, "create", row, new=_values(row))


@_by_hand()
def change_row(row: Any, fields: Collection[str], actor: Actor, *, version: int | None) -> None:
    """Save the named fields of `row`, and no others."""
    actor.require()
    with _signed(row, actor):
        stored = _lock_idle(row, version)
        names = [row._meta.get_field(name).attname for name in fields]
        new = {name: getattr(row, name) for name in names}
        type(row).objects.filter(pk=row.pk).update(**new)
        if new and not isinstance(row, NextRun):
            _record(actor, "change", row, old={name: getattr(stored, name) for name in new}, new=new)


@_by_hand()
def delete_row(row: Any, actor: Actor) -> None:
    actor.require()
    stored = _lock_idle(row, None)
    if isinstance(row, Member) and (
        row.id == SITE_MEMBER or row.jobs.filter(status__in=PLANNED_STATUSES).exists()
    ):
        raise Refused(
            f"{row} is built in or owns jobs. Give the jobs to someone else, or deactivate the member."
        )
    _record(actor, "delete", stored, old=_values(stored))
    rows = type(row).objects.filter(pk=row.pk)
    rows.delete()
    if rows.exists():
        raise Refused(f"{row} stays for as long as its job is active. Pause or delete the job instead.")


def set_job_status(job_id: int, status: str, paused_until: Any, actor: Actor) -> None:
    """Set SCCACTIVE to any of its values, as SQL can."""
    actor.require()
    with writing(Wake.RUNS) as now:
        job = control.lock_job(job_id, actor)
        if status == JobStatus.DELETED:
            control.delete(job_id, actor)
        elif status == JobStatus.PAUSED and job.status in PLANNED_STATUSES:
            control.pause(job_id, actor, paused_until)
        elif job.status != status:
            until = control.pause_end(paused_until, now) if status == JobStatus.PAUSED else None
            control.set_fields(job, actor, "change", now, status=str(status), paused_until=until)


def _lock_idle(row: Any, version: int | None) -> Any:
    stored = editing.lock(type(row), row.pk, str(row._meta.verbose_name), version)
    if is_running(stored):
        raise Refused(
            f"{stored} is running, so it cannot be changed or deleted. Kill it in the console first."
        )
    return stored


@contextmanager
def _signed(row: Any, actor: Actor) -> Iterator[None]:
    """A trigger audits a change of SCHACTIVE as SQL's. Put the actor's name to it."""
    if not isinstance(row, NextRun):
        yield
        return
    Job.objects.select_for_update().filter(id=row.job_id).first()  # Before the row, as the planner does.
    entries = AuditEntry.objects.filter(job_id=row.job_id, via="sql")
    last = entries.order_by("-id").values_list("id", flat=True).first() or 0
    yield
    entries.filter(id__gt=last).update(actor=actor.name[:254], via=actor.via)


def _values(row: Any) -> dict[str, Any]:
    fields = (field for field in row._meta.concrete_fields if field.editable)
    return {field.attname: value for field in fields if (value := getattr(row, field.attname)) is not None}


def _record(actor: Actor, verb: str, row: Any, **values: Any) -> None:
    place = {"store_id": SITE_STORE}
    if isinstance(row, Notification):  # Not with its job, whose store must not see the site's destinations.
        place = {"store_id": row.store_id or SITE_STORE}
    elif job := hasattr(row, "job_id") and Job.objects.filter(id=row.job_id).first():
        place = {"store_id": job.store_id or SITE_STORE, "job_id": job.id}
    audit.record(actor, f"{verb} {row._meta.verbose_name}", row, **place, **values)
    wake_nodes(Wake.ORDERS)
