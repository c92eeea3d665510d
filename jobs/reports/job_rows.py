"""All that a list says of each job, in a fixed number of queries."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from django.db.models import OuterRef, Subquery

from jobs.catalog.queries import parse_query
from jobs.domain.errors import BadSchedule
from jobs.domain.schedules import Schedule
from jobs.domain.states import ACTIVE_STATUSES, BROADCAST_POOL, When
from jobs.models import Calendar, Health, Job, NextRun, Run
from jobs.reports.broadcast_grid import GridRow, grid
from jobs.reports.cluster import Cluster
from jobs.reports.run_list import causes_of, outcome, recent_runs
from jobs.reports.schedules import schedule_of
from jobs.reports.why import Standing, standing_of, standing_of_broadcast

MOST_AT_ONCE = 400  # For `job_rows`: SQLite joins no more than 500 queries in one.
TIMES_SHOWN = 5


@dataclass
class JobRow:
    job: Job
    next_run: NextRun | None
    health: Health | None
    standing: Standing
    schedule: Schedule | None  # None if it cannot work.
    runs: list[Run]  # Newest first.
    outcomes: list[str]  # Of those runs.
    cause: str  # Of the last run, if it failed.
    broadcast: GridRow | None  # The job itself, or the last one that it made.

    @property
    def last(self) -> Run | None:
        return self.runs[0] if self.runs else None

    @property
    def next_start(self) -> datetime | None:
        row = self.next_run
        if row and row.node_id is not None:
            return row.upcoming
        return row.start if row and (row.route or not row.paused) else None

    def next_times(self, now: datetime) -> list[datetime]:
        if not (first := self.next_start):
            return []
        if not (self.schedule and self.schedule.repeats):
            return [first]
        try:
            return [first, *islice(self.schedule.times_after(max(first, now)), TIMES_SHOWN - 1)]
        except BadSchedule:
            return [first]

    @property
    def params(self) -> str:
        pairs = parse_query(self.job.query).items()
        return " ".join(
            f"{name}={value if isinstance(value, str) else ','.join(value)}" for name, value in pairs
        )

    @property
    def schedule_in_words(self) -> str:
        if self.job.is_broadcast:
            return "Once on every node"
        if self.job.when:
            return "When another job fails" if self.job.when == When.FAILURE else "After other jobs succeed"
        return self.schedule.in_words() if self.schedule else "A schedule that cannot work"


def job_rows(jobs: Sequence[Job], cluster: Cluster, runs_each: int) -> list[JobRow]:
    ids, alive = [job.id for job in jobs], {node.id for node in cluster.nodes}
    next_runs = {row.job_id: row for row in NextRun.objects.filter(job_id__in=ids)}
    healths = Health.objects.in_bulk(ids)
    calendars = Calendar.objects.in_bulk({job.calendar_id for job in jobs} - {None})
    runs = recent_runs(ids, runs_each)
    causes = causes_of([each[0] for each in runs.values()])
    broadcasts = _broadcasts(jobs, cluster)
    rows = []
    for job in jobs:
        next_run, health, own = next_runs.get(job.id), healths.get(job.id), runs[job.id]
        standing = _standing(job, next_run, health, broadcasts.get(job.id), cluster)
        try:
            schedule = schedule_of(job, calendars)
        except BadSchedule as error:
            schedule = None
            if job.status in ACTIVE_STATUSES and not job.is_broadcast:  # Even before a node has noted it.
                standing = Standing("broken", str(error), True)
        outcomes = [outcome(run, alive) for run in own]
        cause = causes.get(own[0].id, "") if own else ""
        rows.append(
            JobRow(job, next_run, health, standing, schedule, own, outcomes, cause, broadcasts.get(job.id))
        )
    return rows


def _standing(
    job: Job, next_run: NextRun | None, health: Health | None, broadcast: GridRow | None, cluster: Cluster
) -> Standing:
    sent = broadcast and standing_of_broadcast(broadcast, cluster)
    if sent and job.is_broadcast:
        return sent
    own = standing_of(job, next_run, health, cluster)
    if sent and sent.is_trouble and own.state == "scheduled":  # Lists show it in place of its broadcasts.
        return Standing(own.state, f"Its last broadcast is held up. {sent.why}", True)
    return own


def _broadcasts(jobs: Sequence[Job], cluster: Cluster) -> dict[int, GridRow]:
    latest = Job.objects.filter(parent=OuterRef("id")).order_by("-id").values("id")[:1]
    made = Job.objects.filter(id__in=[job.id for job in jobs]).values_list(Subquery(latest), flat=True)
    children = Job.objects.filter(id__in=list(filter(None, made)), pool=BROADCAST_POOL)
    shown = {job.parent_id: job for job in children} | {job.id: job for job in jobs if job.is_broadcast}
    return dict(zip(shown, grid(list(shown.values()), cluster.nodes), strict=True))  # type: ignore[arg-type]
