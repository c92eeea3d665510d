"""Removing history, in steps so small that nothing else waits for them."""

import time
from collections import Counter
from collections.abc import Callable
from datetime import datetime
from typing import Any

from django.db import connection
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery

from jobs.domain.access import Actor
from jobs.domain.states import PLANNED_STATUSES, RUNNING_STATES, SITE_STORE, JobStatus, RunState
from jobs.models import BroadcastRun, Dependency, Job, NextRun, Node, Notification, Run, Store, Tally
from jobs.store import audit
from jobs.store.transactions import writing

STEP = 1000


def clean_history(
    before: datetime,
    actor: Actor,
    *,
    job_id: int | None = None,
    store_id: int | None = None,
    on_step: Callable[[Counter[str]], None] = lambda removed: None,
) -> Counter[str]:
    """Remove what ended before a time: of one job, of one store, or of all. Returns counts by kind."""
    actor.require(SITE_STORE if store_id is None else store_id)
    scope = {name: value for name, value in (("job_id", job_id), ("store_id", store_id)) if value is not None}
    removed: Counter[str] = Counter()

    def remove(
        kind: str, candidates: QuerySet[Any], removable: Callable[[Any], Any] = lambda rows: rows
    ) -> None:
        last = None
        while ids := list(
            (candidates if last is None else candidates.filter(pk__gt=last))
            .order_by("pk")
            .values_list("pk", flat=True)[:STEP]
        ):
            began, last = time.monotonic(), ids[-1]
            with writing():
                step = candidates.filter(pk__in=ids).select_for_update(skip_locked=True, of=("self",))
                doomed = list(removable(step).values_list("pk", flat=True))
                removed[kind] += candidates.model.objects.filter(pk__in=doomed).delete()[0]
            on_step(removed)
            if connection.vendor == "sqlite":
                time.sleep(time.monotonic() - began)  # There is one write lock, and nodes need it too.

    remove(
        "runs", Run.objects.filter(ended__lt=before, **scope).exclude(state__in=RUNNING_STATES), _not_needed
    )
    notifications = Notification.objects.filter(created__lt=before, **scope)
    remove("notifications", notifications.exclude(state=Notification.State.PENDING))
    remove(
        "jobs",
        _ended_jobs(before).filter(**{name.removeprefix("job_"): value for name, value in scope.items()}),
    )
    with writing():
        if job_id is None:
            stores = Store.objects.values_list("id", flat=True) if store_id is None else [store_id]
            whole_hours = before.replace(minute=0, second=0, microsecond=0)
            Tally.objects.filter(store_id__in=stores, hour__lt=whole_hours).delete()
        if not scope:
            in_use = Exists(NextRun.objects.filter(node=OuterRef("id")))
            Node.objects.filter(~in_use, ended__lt=before).delete()
        details = {"before": before, "job": job_id, **removed}
        audit.record(actor, "remove records", "history", store_id=store_id or SITE_STORE, new=details)
    return removed


def _not_needed(runs: QuerySet[Run]) -> QuerySet[Run]:
    """Without each active job's last success and failure, and runs that a retry or dependency refers to."""
    job_ids = set(runs.values_list("job_id", flat=True))
    latest = Run.objects.filter(job=OuterRef("id")).order_by("-started", "-id").values("id")
    active = Job.objects.filter(id__in=job_ids, status__in=PLANNED_STATUSES)
    pairs = active.values_list(
        Subquery(latest.filter(state=RunState.COMPLETED)[:1]),
        Subquery(latest.filter(reason__isnull=False)[:1]),
    )
    kept = {run_id for pair in pairs for run_id in pair}
    kept |= set(NextRun.objects.filter(job_id__in=job_ids).values_list("retry_of", flat=True))
    kept |= set(Dependency.objects.filter(upstream_id__in=job_ids).values_list("met_by", flat=True))
    return runs.exclude(id__in=kept - {None})


def _ended_jobs(before: datetime) -> QuerySet[Job]:
    """Ended one-offs, expired broadcasts and deleted jobs, once nothing of theirs is left to keep."""
    this = OuterRef("id")
    one_off = Q(status=JobStatus.ENDED) & ~Q(interval__gt=0) & ~Q(cron__gt="")
    return Job.objects.filter(
        one_off | Q(status=JobStatus.DELETED),
        ~Exists(Run.objects.filter(job=this)),
        ~Exists(NextRun.objects.filter(job=this)),
        ~Exists(BroadcastRun.objects.filter(Q(state=RunState.RUNNING) | Q(ended__gte=before), job=this)),
        ~Exists(Dependency.objects.filter(upstream=this).exclude(job__status=JobStatus.DELETED)),
        name=None,
        start__lt=before,
    )
