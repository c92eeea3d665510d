"""A job as the API shows it: its definition, and how things stand."""

from collections import defaultdict
from datetime import datetime
from typing import Any, Literal

from django.db.models import QuerySet
from pydantic import BaseModel, Field

from jobs.domain.access import Actor
from jobs.domain.states import ACTIVE_STATUSES, JobStatus
from jobs.models import Dependency, Job
from jobs.reports import job_list
from jobs.reports.clock import database_now
from jobs.reports.cluster import Cluster
from jobs.reports.job_rows import JobRow, job_rows
from jobs.rest.access import in_scope
from jobs.rest.definitions import Definition, definition_of
from jobs.rest.shapes import Id, Moment, Paging, RowVersion, Search, Shown, Trimmed

_STATUSES = {status.value: status.name.lower() for status in JobStatus} | dict.fromkeys(
    ACTIVE_STATUSES, "active"
)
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
    next_times: list[datetime] = Field(description="Up to five.")


class JobFilter(BaseModel):
    store_id: Id | None = None
    status: Status | None = None
    command: str | None = None
    name: str | None = None
    pool: str = ""
    search: Search = ""
    running: bool = Field(False, description="Only those that a node has taken.")
    failing: bool = Field(False, description="Only those whose last run failed, or that cannot be planned.")
    late: bool = Field(False, description="Only those that have been due for over a minute.")
    since: Moment | None = Field(None, description="Next run at this time or later.")
    until: Moment | None = Field(None, description="Next run before this time.")
    sort: Literal[job_list.SORT_NAMES] = job_list.NEWEST_FIRST  # type: ignore[valid-type]

    def jobs(self, actor: Actor, now: datetime) -> QuerySet[Job]:
        filters = self.model_dump(include={"search", "pool", "since", "until"})
        jobs = job_list.find_jobs(None, now, with_deleted=self.status == "deleted", **filters)
        if self.status:
            jobs = jobs.filter(status__in=[code for code, word in _STATUSES.items() if word == self.status])
        return in_scope(jobs, actor, self.store_id).filter(
            *(
                job_list.in_state(state, now)
                for state in ("running", "failing", "late")
                if getattr(self, state)
            ),
            **self.model_dump(include={"command", "name"}, exclude_none=True),
        )


class JobPaging(Paging, JobFilter):
    pass


def states_of(jobs: list[Job], now: datetime) -> list[dict[str, Any]]:
    return _states(job_rows(jobs, Cluster(now), runs_each=1))


def detail_of(job: Job) -> dict[str, Any]:
    cluster = Cluster(database_now())
    [row] = job_rows([job], cluster, runs_each=1)
    return _states([row])[0] | {"next_times": row.next_times(cluster.now)}


def _states(rows: list[JobRow]) -> list[dict[str, Any]]:
    upstreams = defaultdict(list)
    dependencies = Dependency.objects.filter(job__in=[row.job for row in rows])
    for job_id, upstream_id in dependencies.values_list("job_id", "upstream_id"):
        upstreams[job_id].append(upstream_id)
    return [definition_of(row.job, sorted(upstreams[row.job.id])) | _standing(row) for row in rows]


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
