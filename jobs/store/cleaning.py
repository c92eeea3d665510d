"""Removing history, in steps so small that nothing else waits for them."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any

from django.db import connection
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery

from jobs.domain.access import Actor
from jobs.domain.states import PLANNED_STATUSES, RUNNING_STATES, SITE_STORE, JobStatus, RunState
from jobs.models import BroadcastRun, Dependency, Job, NextRun, Node, Notification, Run, Store, Tally
from jobs.reports.clock import database_now
from jobs.store import audit
from jobs.store.transactions import writing

FIRST_STEP, LARGEST_STEP = 20, 1000
_STEP_SECONDS = 0.05
_LISTED_AT_ONCE = 100_000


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
    now = database_now()
    before = min(before, now).astimezone(UTC)
    in_store = Q() if store_id is None else Q(store_id=store_id)
    of_job = Q() if job_id is None else Q(job_id=job_id)
    is_job = Q() if job_id is None else Q(id=job_id) | Q(parent_id=job_id)
    runs = Run.objects.filter(ended__lt=before).exclude(state__in=RUNNING_STATES)
    still_to_send = Q(state=Notification.State.PENDING, due__gte=now - Notification.GIVE_UP_AFTER)
    notifications = Notification.objects.filter(created__lt=before).exclude(still_to_send)

    removed: Counter[str] = Counter()
    for kind, steps in {
        "runs": _remove(runs, in_store & of_job, _NeededRuns()),
        "notifications": _remove(notifications, in_store & of_job),
        "jobs": _remove(_ended_jobs(before), in_store & is_job),
    }.items():
        for count in steps:
            removed[kind] += count
            on_step(removed)
    with writing():
        if job_id is None:
            stores = Store.objects.values_list("id", flat=True) if store_id is None else [store_id]
            whole_hours = before.replace(minute=0, second=0, microsecond=0)
            Tally.objects.filter(store_id__in=stores, hour__lt=whole_hours).delete()
        if job_id is None and store_id is None:
            in_use = Exists(NextRun.objects.filter(node=OuterRef("id")))
            Node.objects.filter(~in_use, ended__lt=before).delete()
        if removed.total():
            details = {"before": before, "job": job_id, **removed}
            audit.record(actor, "remove records", "history", store_id=store_id or SITE_STORE, new=details)
    return removed


def _remove(
    rows: QuerySet[Any], scope: Q, needed: Callable[[list[int]], set[int]] = lambda ids: set()
) -> Iterator[int]:
    """Yields each step's count. Steps are sized by time, as one run may have a megabyte of output."""
    listing, size = rows.filter(scope).order_by("pk").values_list("pk", flat=True), FIRST_STEP
    ids = list(listing[:_LISTED_AT_ONCE])
    while ids:
        step, ids = ids[:size], ids[size:]
        doomed = set(step) - needed(step)
        began = time.monotonic()
        with writing():
            # Without `scope`, whose index would tempt the planner away from the keys.
            locked = rows.filter(pk__in=doomed).select_for_update(skip_locked=True, of=("self",))
            count = rows.model.objects.filter(pk__in=list(locked.values_list("pk", flat=True))).delete()[0]
        took = time.monotonic() - began
        size = min(size * 2, LARGEST_STEP) if took < _STEP_SECONDS else max(size // 2, FIRST_STEP)
        yield count
        if connection.vendor == "sqlite":
            time.sleep(took)  # There is one write lock, and nodes need it too.
        ids = ids or list(listing.filter(pk__gt=step[-1])[:_LISTED_AT_ONCE])


class _NeededRuns:
    """Each active job's last success and failure, and the runs that a retry or a dependency refers to."""

    def __init__(self) -> None:
        self._looked_at: set[int] = set()
        self._latest: set[int] = set()

    def __call__(self, run_ids: list[int]) -> set[int]:
        job_ids = set(Run.objects.filter(id__in=run_ids).values_list("job_id", flat=True))
        # Once a job: finding the last success of one that always fails reads all its runs.
        ended = Run.objects.filter(job=OuterRef("id")).order_by("-started", "-id").values("id")
        active = Job.objects.filter(id__in=job_ids - self._looked_at, status__in=PLANNED_STATUSES)
        for job_id, *latest in active.values_list(
            "id",
            Subquery(ended.filter(state=RunState.COMPLETED)[:1]),
            Subquery(ended.filter(reason__isnull=False)[:1]),
        ):
            self._looked_at.add(job_id)
            self._latest.update(latest)
        retried = NextRun.objects.filter(job_id__in=job_ids).values_list("retry_of", flat=True)
        awaited = Dependency.objects.filter(met_by__in=run_ids).values_list("met_by", flat=True)
        return self._latest.intersection(run_ids).union(filter(None, (*retried, *awaited)))


def _ended_jobs(before: datetime) -> QuerySet[Job]:
    """Ended one-offs, expired broadcasts and deleted jobs, once nothing of theirs is left to keep."""
    this = OuterRef("id")
    one_off = Q(status=JobStatus.ENDED, start__lt=before) & ~Q(interval__gt=0) & ~Q(cron__gt="")
    # A job that runs on every node shows the outcome of its last broadcast.
    parent_is_active = Exists(Job.objects.filter(id=OuterRef("parent_id"), status__in=PLANNED_STATUSES))
    is_superseded = Exists(Job.objects.filter(parent_id=OuterRef("parent_id"), id__gt=this))
    return Job.objects.filter(
        one_off | Q(status=JobStatus.DELETED),
        ~parent_is_active | is_superseded,
        ~Exists(Run.objects.filter(job=this)),
        ~Exists(NextRun.objects.filter(job=this)),
        ~Exists(BroadcastRun.objects.filter(Q(state=RunState.RUNNING) | Q(ended__gte=before), job=this)),
        ~Exists(Dependency.objects.filter(upstream=this).exclude(job__status=JobStatus.DELETED)),
        name=None,
    )
