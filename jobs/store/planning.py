"""Giving jobs the SCHACTIVE rows that `plans` decides on."""

from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db.models import Q

from jobs.domain.states import PLANNED_STATUSES, JobStatus
from jobs.models import Dependency, Health, Job, NextRun, Notification, Replan, Site
from jobs.store import notices
from jobs.store.facts import JobFacts, Row, lock_jobs, lock_rows
from jobs.store.plans import IDLE, Plan, Request, plan
from jobs.store.rows import BATCH, batches, insert_rows, select_rows, update_rows, upsert_rows
from jobs.store.surroundings import Surroundings
from jobs.store.transactions import Wake, wake_nodes, writing

# Each text field of JobFacts, and its usual case.
_SPELLINGS: dict[str, Callable[[str], str]] = {
    **dict.fromkeys(("command", "query", "check_name", "cron", "timezone", "host", "group"), str),
    **dict.fromkeys(("pool", "when"), str.lower),
    "status": str.upper,
}


def plan_jobs(ids: Collection[int], now: datetime, request: Request | None = None) -> None:
    """Plan jobs again after a change, inside `writing`. A running job is planned when its run ends."""
    for batch in batches(sorted(ids)):
        jobs = _tidied(lock_jobs(batch))
        _plan_locked(jobs, lock_rows(batch), now, request)


def plan_soon(ids: Collection[int], now: datetime) -> None:
    """Like `plan_jobs`, but never waits for a lock: what is locked is left to `plan_queued`."""
    left = set(ids)
    for batch in batches(sorted(ids)):
        jobs, rows = lock_unlocked(batch)
        _plan_locked(jobs, rows, now, None)
        left -= {job.id for job in jobs}
    _queue(left)


def follow_time_zone() -> None:
    """If TIME_ZONE has changed, queue the jobs whose due times are read in it."""
    outdated = Site.objects.exclude(timezone=settings.TIME_ZONE)
    if outdated.exists():
        with writing(impatient=True):
            outdated.update(timezone=settings.TIME_ZONE)
            jobs = Job.objects.filter(Q(cron__gt="") | Q(calendar__isnull=False), status__in=PLANNED_STATUSES)
            _queue(list(jobs.exclude(timezone__gt="").values_list("id", flat=True)))


def _queue(ids: Collection[int]) -> None:
    if ids:
        insert_rows(Replan, [{"job_id": job_id} for job_id in ids])
        wake_nodes(Wake.ORDERS)


def plan_queued() -> int:
    """Plan a batch of the jobs that hand-written SQL touched. Returns how many entries were dealt with."""
    with writing(impatient=True) as now:
        queued = dict(
            Replan.objects.select_for_update(skip_locked=True)
            .order_by("id")
            .values_list("id", "job_id")[:BATCH]
        )
        jobs, rows = lock_unlocked(set(queued.values()))
        _plan_locked(jobs, rows, now, None)
        busy = set(Job.objects.filter(id__in=queued.values()).values_list("id", flat=True)) - {
            job.id for job in jobs
        }
        Replan.objects.filter(id__in=queued).delete()
        insert_rows(Replan, [{"job_id": job_id} for job_id in busy])  # To the back, so as to delay no other.
        if jobs:
            wake_nodes(Wake.ORDERS)
        return sum(job_id not in busy for job_id in queued.values())


def lock_unlocked(ids: Collection[int]) -> tuple[list[JobFacts], dict[int, Row]]:
    """Lock those of the jobs that no one else has locked, with their rows."""
    jobs = lock_jobs(ids, skip_locked=True)
    rows = lock_rows([job.id for job in jobs], skip_locked=True)
    without_row = [job.id for job in jobs if job.id not in rows]
    busy = {job_id for (job_id,) in select_rows(NextRun, ("job_id",), "job_id", without_row)}
    return _tidied([job for job in jobs if job.id not in busy]), rows


def _plan_locked(jobs: list[JobFacts], rows: dict[int, Row], now: datetime, request: Request | None) -> None:
    around = Surroundings(jobs)
    plans, running = {}, []
    for job in jobs:
        row = rows.get(job.id)
        if row and row.node_id is not None:
            # Raising the row's counter makes its node read the job again when the run ends.
            running.append(
                {"id": row.id, **({"again": request.due or now, "again_manual": True} if request else {})}
            )
        else:
            plans[job.id] = plan(job, row, row and row.turn, around, now, request)
    update_rows(NextRun, running)
    _apply(plans, rows, around, now)
    if deleted := [job.id for job in jobs if job.status == JobStatus.DELETED]:
        stranded = Dependency.objects.filter(upstream_id__in=deleted, job__status__in=PLANNED_STATUSES)
        _queue(set(stranded.values_list("job_id", flat=True)))


def _tidied(jobs: list[JobFacts]) -> list[JobFacts]:
    """Store hand-written values without padding and in their usual case, so that no reader need care."""
    tidy = []
    for job in jobs:
        changes: dict[str, Any] = {
            name: text
            for name, spell in _SPELLINGS.items()
            if (given := getattr(job, name)) and (text := spell(given.strip())) != given
        }
        if changes:
            update_rows(Job, [{"id": job.id, **changes}])
        tidy.append(job._replace(**changes) if changes else job)
    return tidy


def _apply(plans: Mapping[int, Plan], rows: Mapping[int, Row], around: Surroundings, now: datetime) -> None:
    new, changed, gone = [], [], []
    for job_id, each in plans.items():
        if each.values is None:
            gone += [rows[job_id].id] if job_id in rows else []
        elif job_id in rows:
            changed.append({"id": rows[job_id].id, **each.values})
        else:
            new.append(
                {"job_id": job_id, **{name: value for name, value in each.values.items() if name not in IDLE}}
            )
    insert_rows(NextRun, new)
    update_rows(NextRun, changed)
    if gone:
        NextRun.objects.filter(id__in=gone).delete()
    update_rows(
        Job,
        [{"id": job_id, "status": JobStatus.ENDED.value} for job_id, each in plans.items() if each.ends_job],
    )
    record_consequences(plans, around, now)


def record_consequences(plans: Mapping[int, Plan], around: Surroundings, now: datetime) -> None:
    """Store what plans mean outside SCHACTIVE: spent upstream runs, and problems, each reported once."""
    if spent := [job_id for job_id, each in plans.items() if each.uses_upstreams]:
        Dependency.objects.filter(job_id__in=spent).exclude(met_by=None).update(met_by=None)
    problems = {
        job_id: each.problem
        for job_id, each in plans.items()
        if each.problem != (around.health[job_id].problem if job_id in around.health else None)
    }
    upsert_rows(
        Health, ["job_id"], [{"job_id": job_id, "problem": problem} for job_id, problem in problems.items()]
    )
    reports = {
        job_id: f"It cannot be scheduled. {problem}" for job_id, problem in problems.items() if problem
    }
    notices.alert_about_jobs(Notification.Kind.PROBLEM, reports, now)
