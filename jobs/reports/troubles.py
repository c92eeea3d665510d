"""What is broken: jobs that are failing, late, stuck or cannot be planned. None means every store."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Left

from jobs.domain.spellings import count_of
from jobs.domain.states import BROADCAST_POOL, DEFAULT_POOL, PLANNED_STATUSES, JobStatus
from jobs.models import BroadcastRun, Health, Job, NextRun, Run, RunError
from jobs.reports.cluster import Cluster

MOST_COUNTED = 100
MOST_LISTED = 10
_RECENT = timedelta(days=1)  # For how long a one-off or a broadcast that failed is news.
_RECENT_BROADCASTS = 50
_GRACE = timedelta(minutes=1)


class Trouble(NamedTuple):
    job_id: int
    since: datetime | None
    why: str
    run_id: int | None = None
    detail: str = ""


@dataclass(frozen=True)
class Troubles:
    """`count` stops just past MOST_COUNTED."""

    listed: list[Trouble]
    count: int


def failing(store_id: int | None, now: datetime) -> Troubles:
    is_news = Q(job__status__in=PLANNED_STATUSES) | Q(
        job__status=JobStatus.ENDED, last_failed__gt=now - _RECENT
    )
    rows = _of_store(Health.objects.filter(is_news, failures__gt=0), store_id).order_by("-last_failed")
    found = list(rows.values_list("job_id", "last_failed", "failures")[: MOST_COUNTED + 1])
    causes = _last_failures([job_id for job_id, _, _ in found[:MOST_LISTED]])
    listed = [
        Trouble(
            job_id, when, cause or "It failed.", run_id, f"{count:,} failures in a row" if count > 1 else ""
        )
        for job_id, when, count in found[:MOST_LISTED]
        for run_id, cause in [causes.get(job_id, (None, ""))]
    ]
    broadcasts = _failed_broadcasts(now) if store_id is None else []
    return Troubles(listed + broadcasts[:MOST_LISTED], len(found) + len(broadcasts))


def late(store_id: int | None, cluster: Cluster) -> Troubles:
    """Past the job's own limit, or due for a minute with something in its way."""
    now = cluster.now
    overdue = _of_store(NextRun.objects.filter(node=None, paused=False, start__lt=now), store_id)
    fields = ("job_id", "start", "late_after", "blocked_by", "job__command", "job__pool", "job__host")
    found = []
    for job_id, start, limit, group, command, pool, host in overdue.order_by("start").values_list(*fields)[
        : 2 * MOST_COUNTED
    ]:
        pool = pool or DEFAULT_POOL
        obstacle = cluster.why_waiting(command, pool, host) if now - start > _GRACE else None
        if obstacle or (limit and now - start > timedelta(seconds=limit)):
            queue = f"Another job of the group {group} is running." if group else f"The pool {pool} is full."
            found.append(Trouble(job_id, start, obstacle or queue))
    return Troubles(found[:MOST_LISTED], len(found))


def stuck(store_id: int | None, cluster: Cluster) -> Troubles:
    """Runs that a node has reported as stuck, and those whose node is silent."""
    is_silent = ~Q(node_id__in=[node.id for node in cluster.nodes])
    rows = taken(store_id).filter(Q(alerted=True) | is_silent).order_by("started")
    alive = {node.id for node in cluster.nodes}
    found = [
        Trouble(job_id, started, _STUCK if node_id in alive else _SILENT, run_id)
        for job_id, started, run_id, node_id in rows.values_list("job_id", "started", "run_id", "node_id")[
            : MOST_COUNTED + 1
        ]
    ]
    return Troubles(found[:MOST_LISTED], len(found))


_STUCK = "It has been running far longer than usual."
_SILENT = "Its node has gone silent. The next live node will settle the run."


def unplannable(store_id: int | None) -> Troubles:
    rows = _of_store(Health.objects.filter(problem__isnull=False), store_id).exclude(
        job__status=JobStatus.DELETED
    )
    found = [
        Trouble(job_id, None, problem or "")
        for job_id, problem in rows.order_by("-job_id").values_list("job_id", "problem")[: MOST_COUNTED + 1]
    ]
    return Troubles(found[:MOST_LISTED], len(found))


def taken(store_id: int | None) -> QuerySet[NextRun]:
    return _of_store(NextRun.objects.filter(node__isnull=False), store_id)


def _of_store(rows: QuerySet[Any], store_id: int | None) -> QuerySet[Any]:
    return rows if store_id is None else rows.filter(job__store_id=store_id)


def _last_failures(job_ids: list[int]) -> dict[int, tuple[int | None, str]]:
    """Each job's last failed run, and the first line of its error."""
    latest = Run.objects.filter(job=OuterRef("id"), reason__isnull=False).order_by("-started").values("id")
    runs = dict(Job.objects.filter(id__in=job_ids).values_list("id", Subquery(latest[:1])))
    errors = dict(RunError.objects.filter(run_id__in=runs.values()).values_list("run_id", Left("text", 300)))
    return {job_id: (run_id, _first_line(errors.get(run_id))) for job_id, run_id in runs.items()}


def _failed_broadcasts(now: datetime) -> list[Trouble]:
    recent = Job.objects.filter(pool=BROADCAST_POOL).order_by("-id").values_list("id", "parent_id", "status")
    # Of a scheduled broadcast, only the latest says how things stand.
    latest = {
        parent or job_id: (job_id, status) for job_id, parent, status in reversed(recent[:_RECENT_BROADCASTS])
    }
    ids = [job_id for job_id, status in latest.values() if status != JobStatus.DELETED]
    failures: dict[int, list[tuple[datetime, str | None]]] = {}
    runs = BroadcastRun.objects.filter(job_id__in=ids, reason__isnull=False, ended__gt=now - _RECENT)
    for job_id, ended, error in runs.order_by("-ended").values_list("job_id", "ended", Left("error", 300)):
        failures.setdefault(job_id, []).append((ended, error))
    return [
        Trouble(
            job_id,
            each[0][0],
            _first_line(each[0][1]),
            None,
            f"A broadcast, on {count_of(len(each), 'node')}",
        )
        for job_id, each in failures.items()
    ]


def _first_line(text: str | None) -> str:
    return (text or "").strip().partition("\n")[0]
