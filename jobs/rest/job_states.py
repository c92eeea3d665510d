"""A job as the API shows it: its definition, and how things stand."""

from collections import defaultdict
from datetime import datetime
from typing import Any, Literal

from django.db.models import Q, QuerySet
from pydantic import Field

from jobs.domain.errors import BadSchedule
from jobs.domain.states import ACTIVE_STATUSES, JobStatus
from jobs.models import Calendar, Dependency, Health, Job, NextRun
from jobs.reports.clock import database_now
from jobs.reports.cluster import Cluster
from jobs.reports.schedules import schedule_of
from jobs.rest.definitions import Definition, definition_of
from jobs.rest.shapes import Id, Paging, RowVersion, Shown, Trimmed

_STATUSES = {status.value: status.name.lower() for status in JobStatus} | dict.fromkeys(
    ACTIVE_STATUSES, "active"
)
Status = Literal["active", "paused", "ended", "deleted", "not_configured"]


class Turn(Shown):
    state: Trimmed = Field(description="W, I or IF while it waits; R or RF while it runs.")
    start: datetime
    attempt: int | None
    run_id: int | None


class JobState(Definition):
    id: int
    version: RowVersion
    status: Status
    paused_until: datetime | None
    schedule: str | None = Field(description="In words. Null if it cannot work.")
    next_run: Turn | None = Field(description="Or the current one.")
    failures: int = Field(description="Failed runs since the last success.")
    obstacle: str | None = Field(description="Why it cannot run, with the remedy.")


class JobDetail(JobState):
    next_times: list[datetime]


class JobFilter(Paging):
    store_id: Id | None = None
    status: Status | None = None
    command: str | None = None
    name: str | None = None
    failing: bool = Field(False, description="Only those whose last run failed.")
    search: str = Field("", max_length=254, description="Part of the title, command or name.")


def matching(jobs: QuerySet[Job], wanted: JobFilter) -> QuerySet[Job]:
    codes = [code for code, word in _STATUSES.items() if word == wanted.status]
    jobs = jobs.filter(status__in=codes) if codes else jobs.exclude(status=JobStatus.DELETED)
    jobs = jobs.filter(**wanted.model_dump(include={"command", "name"}, exclude_none=True))
    if text := wanted.search:
        jobs = jobs.filter(Q(title__icontains=text) | Q(command__icontains=text) | Q(name__icontains=text))
    return jobs.filter(health__failures__gt=0) if wanted.failing else jobs


def states_of(jobs: list[Job]) -> list[dict[str, Any]]:
    cluster = Cluster(database_now())
    turns = {row.job_id: row for row in NextRun.objects.filter(job__in=jobs)}
    healths = Health.objects.in_bulk([job.id for job in jobs])
    calendars = Calendar.objects.in_bulk({job.calendar_id for job in jobs} - {None})
    upstreams = defaultdict(list)
    for job_id, upstream_id in Dependency.objects.filter(job__in=jobs).values_list("job_id", "upstream_id"):
        upstreams[job_id].append(upstream_id)
    states = []
    for job in jobs:
        health, turn = healths.get(job.id) or Health(), turns.get(job.id)
        try:
            words = schedule_of(job, calendars).in_words()
        except BadSchedule:
            words = None
        states.append(
            definition_of(job, sorted(upstreams[job.id]))
            | {
                "id": job.id,
                "version": job.version,
                "status": _STATUSES.get(job.status, "not_configured"),
                "paused_until": job.paused_until,
                "schedule": words,
                "next_run": turn,
                "failures": health.failures,
                "obstacle": health.problem or cluster.why_waiting(job.command, job.pool_name, job.host),
            }
        )
    return states


def detail_of(job: Job) -> dict[str, Any]:
    return states_of([job])[0] | {"next_times": []}
