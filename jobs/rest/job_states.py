"""A job as the API shows it: its definition, and how things stand."""

from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import Any, Literal

from django.db.models import QuerySet
from pydantic import Field

from jobs.domain.errors import BadSchedule
from jobs.domain.schedules import TICK, Schedule
from jobs.domain.states import ACTIVE_STATUSES, JobStatus
from jobs.models import Dependency, Job
from jobs.reports.clock import database_now
from jobs.reports.cluster import Cluster
from jobs.reports.job_list import matching
from jobs.reports.job_rows import JobRow, job_rows
from jobs.reports.schedules import schedule_of
from jobs.rest.definitions import Definition, definition_of
from jobs.rest.shapes import Id, Paging, RowVersion, Shown, Trimmed

_STATUSES = {status.value: status.name.lower() for status in JobStatus} | dict.fromkeys(
    ACTIVE_STATUSES, "active"
)
_TIMES_SHOWN = 5
Status = Literal["active", "paused", "ended", "deleted", "not_configured"]


class Turn(Shown):
    state: Trimmed = Field(description="W, I or IF while it waits; R or RF while it runs.")
    start: datetime
    attempt: int | None
    run_id: int | None


class LastRun(Shown):
    id: int
    started: datetime | None
    ended: datetime | None
    outcome: Literal["running", "suspect", "succeeded", "failed"]
    error: str | None = Field(description="Its first line.")


class JobState(Definition):
    id: int
    version: RowVersion
    status: Status
    paused_until: datetime | None
    schedule: str = Field(description="In words.")
    state: str = Field(description="As the console shows it: scheduled, queued, running, blocked, broken...")
    why: str = Field(description="Why it is or is not running, with any remedy.")
    next_run: Turn | None = Field(description="Or the current one.")
    last_run: LastRun | None
    failures: int = Field(description="Failed runs since the last success.")


class JobDetail(JobState):
    next_times: list[datetime] = Field(description="Of a job that repeats, and is not paused.")


class JobFilter(Paging):
    store_id: Id | None = None
    status: Status | None = None
    command: str | None = None
    name: str | None = None
    failing: bool = Field(False, description="Only those whose last run failed.")
    search: str = Field(
        "", max_length=254, description="An id, or part of a title, command, name or parameter."
    )


def filtered(jobs: QuerySet[Job], wanted: JobFilter) -> QuerySet[Job]:
    codes = [code for code, word in _STATUSES.items() if word == wanted.status]
    jobs = jobs.filter(status__in=codes) if codes else jobs.exclude(status=JobStatus.DELETED)
    jobs = jobs.filter(**wanted.model_dump(include={"command", "name"}, exclude_none=True))
    jobs = jobs.filter(matching(wanted.search)) if wanted.search else jobs
    return jobs.filter(health__failures__gt=0) if wanted.failing else jobs


def states_of(jobs: list[Job]) -> list[dict[str, Any]]:
    upstreams = defaultdict(list)
    for job_id, upstream_id in Dependency.objects.filter(job__in=jobs).values_list("job_id", "upstream_id"):
        upstreams[job_id].append(upstream_id)
    return [
        definition_of(row.job, sorted(upstreams[row.job.id])) | _standing(row)
        for row in job_rows(jobs, Cluster(database_now()), runs_each=1)
    ]


def detail_of(job: Job) -> dict[str, Any]:
    times: list[datetime] = []
    if job.status in ACTIVE_STATUSES:
        with suppress(BadSchedule):
            if (schedule := schedule_of(job)).repeats:
                times = next_times(schedule, database_now())
    return states_of([job])[0] | {"next_times": times}


def next_times(schedule: Schedule, now: datetime) -> list[datetime]:
    return list(islice(schedule.times_after(now - TICK), _TIMES_SHOWN))


def _standing(row: JobRow) -> dict[str, Any]:
    return {
        "id": row.job.id,
        "version": row.job.version,
        "status": _STATUSES.get(row.job.status, "not_configured"),
        "paused_until": row.job.paused_until,
        "schedule": row.schedule_in_words,
        "state": row.standing.state,
        "why": row.standing.why,
        "next_run": row.next_run,
        "last_run": row.last and vars(row.last) | {"outcome": row.outcomes[0], "error": row.cause or None},
        "failures": row.health.failures if row.health else 0,
    }
