"""The Monitor's window on a store's runs: the last ended, all that are taken, then the next due."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import OuterRef, Subquery, Value
from django.db.models.functions import Coalesce

from jobs.catalog.queries import parse_query
from jobs.domain.states import RUNNING_STATES, JobStatus, RunState
from jobs.models import Job, NextRun, Run
from jobs.reports.cluster import Cluster
from jobs.reports.run_list import elapsed, jobs_of, split_queue

WINDOW, ENDED_SHOWN, STEP = 12, 3, 9
MOST_STEPS = 50
_BUSY = ("QUEUED", "WAITING", "RUNNING")
# No index has the end time, so the last to end are picked from this many more of the last to start.
_LOOK_BACK = 500


@dataclass
class Entry:
    status: str
    job: Job
    date: datetime | None
    seconds: float | None
    platform: str = ""
    result: str = ""
    run: Run | None = None
    version: int | None = None  # Of the SCHACTIVE row.
    obstacle: str | None = None

    @property
    def is_procedure(self) -> bool:
        return self.job.command.strip() == "StoredProcedure"

    @property
    def procname(self) -> str:
        return str(
            (self.is_procedure and parse_query(self.job.query).get("name")) or self.job.command.strip()
        )

    @property
    def cpu(self) -> float | None:
        return self.run.cpu if self.run and not self.is_procedure else None


@dataclass
class Window:
    entries: list[Entry]
    has_earlier: bool
    has_later: bool
    is_busy: bool

    @property
    def refresh_seconds(self) -> int:
        return 10 if self.is_busy else 60


def monitor_window(store_id: int, cluster: Cluster, backward: int = 0, forward: int = 0) -> Window:
    """`backward` and `forward` say how many times nine more entries were asked for."""
    now, alive = cluster.now, {node.id for node in cluster.nodes}
    of_store = NextRun.objects.filter(job__store_id=store_id).exclude(job__status=JobStatus.DELETED)
    taken = list(of_store.filter(node__isnull=False).order_by("started", "id"))
    running = Run.objects.in_bulk([row.run_id for row in taken if row.run_id is not None])
    ended_wanted = ENDED_SHOWN + STEP * backward
    # A run that ended between the two queries is shown once, in the place that it had.
    ended = [run for run in _last_ended(store_id, ended_wanted + 1) if run.id not in running]
    room = max(WINDOW - min(len(ended), ENDED_SHOWN) - len(taken), 0) + STEP * forward
    waiting = list(of_store.filter(node=None, paused=False).order_by("start", "id")[: room + 1])
    jobs = jobs_of([*ended, *taken, *waiting])

    entries = [_of_run(run, jobs[run.job_id], alive, now) for run in reversed(ended[:ended_wanted])]
    for row in taken:
        run, job = running.get(row.run_id), jobs[row.job_id]
        entries.append(_of_run(run, job, alive, now) if run else _not_started(row, job, alive, now))
    coming = [_of_waiting(row, jobs[row.job_id], cluster) for row in waiting]
    is_busy = any(entry.status in _BUSY for entry in entries + coming)
    return Window(entries + coming[:room], len(ended) > ended_wanted, len(waiting) > room, is_busy)


def _last_ended(store_id: int, count: int) -> list[Run]:
    # As a value, not a join, so that it is looked up for each run read rather than for every job.
    status = Coalesce(Subquery(Job.objects.filter(id=OuterRef("job_id")).values("status")), Value(""))
    runs = Run.objects.filter(store_id=store_id, started__isnull=False, ended__isnull=False)
    runs = runs.alias(job_status=status).exclude(job_status__in=(JobStatus.DELETED, JobStatus.PAUSED))
    latest = runs.order_by("-started").values_list("ended", "id")
    # Long runs and failures have indexes of their own, so a crowd of quick successes cannot hide them.
    candidates = {
        *latest[: count + _LOOK_BACK],
        *latest.filter(is_long=True)[: count + _LOOK_BACK],
        *latest.filter(reason__isnull=False)[: count + STEP],
    }
    ids = [run_id for _, run_id in sorted(candidates, reverse=True)[:count]]
    return list(Run.objects.filter(id__in=ids).order_by("-ended", "-id"))


def _host(queue: str | None) -> str:
    return split_queue(queue)[0]


def _of_run(run: Run, job: Job, alive: set[int], now: datetime) -> Entry:
    returned = (run.text or "") if run.value is None else str(run.value)
    if run.state in RUNNING_STATES:
        status, result = ("RUNNING", "NULL") if run.node_id in alive else ("SUSPECT", "lost")
    elif run.state == RunState.COMPLETED:
        status, result = "COMPLETED", returned
    else:
        status, result = "SUSPECT", returned or run.reason or ""
    return Entry(status, job, run.ended or run.started, elapsed(run, now), _host(run.queue), result, run)


def _not_started(row: NextRun, job: Job, alive: set[int], now: datetime) -> Entry:
    status, result = ("WAITING", "NULL") if row.node_id in alive else ("SUSPECT", "lost")
    since = row.started or row.start
    return Entry(status, job, since, max((now - since).total_seconds(), 0), _host(row.queue), result)


def _of_waiting(row: NextRun, job: Job, cluster: Cluster) -> Entry:
    left = (row.start - cluster.now).total_seconds()
    obstacle = cluster.why_waiting(job.command.strip(), job.pool_name, job.host)
    status = "SCHEDULED" if left > 0 else "QUEUED"
    return Entry(status, job, row.start, left, job.host or "", version=row.version or 0, obstacle=obstacle)
