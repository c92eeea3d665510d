from datetime import datetime
from itertools import islice
from typing import Any

from ninja import Query, Router
from pydantic import Field

from jobs.domain.schedules import TICK
from jobs.models import Job
from jobs.reports.clock import database_now
from jobs.reports.cluster import Cluster
from jobs.reports.exports import jobs_csv
from jobs.reports.job_list import order_of
from jobs.reports.job_rows import TIMES_SHOWN
from jobs.reports.schedules import schedule_of
from jobs.rest.access import Request, find, in_scope
from jobs.rest.definitions import Keywords, NewJob
from jobs.rest.job_states import JobDetail, JobFilter, JobPaging, JobState, detail_of, states_of
from jobs.rest.shapes import CSV, DONE, NO_END, Given, Id, Page, Shown, Until, Version, page_of
from jobs.store import control, defining
from jobs.store.definitions import Validator

router = Router(tags=["Jobs"])
MOST_AT_ONCE = 10_000


class JobChange(Keywords):
    version: Version = None


class NewJobs(Given):
    jobs: list[NewJob] = Field(max_length=MOST_AT_ONCE, fail_fast=True)


class Created(Shown):
    ids: list[int]


class Preview(Shown):
    schedule: str
    next_times: list[datetime]
    passed: int = Field(description="Due times before now. `policy` decides how many of them run.")
    warnings: list[str]


@router.get("/jobs", response=Page[JobState])
def list_jobs(request: Request, wanted: Query[JobPaging]) -> Any:
    """By default the newest first. Deleted ones are left out unless `status` asks for them."""
    now = database_now()
    jobs = wanted.jobs(request.auth, now).defer(None)  # With their descriptions.
    return page_of(jobs, wanted, order_of(wanted.sort), lambda found: states_of(found, now))


@router.get("/jobs.csv", openapi_extra=CSV)
def export_jobs(request: Request, wanted: Query[JobFilter]) -> Any:
    """Every match, streamed, as the console exports it."""
    now = database_now()
    return jobs_csv(wanted.jobs(request.auth, now), order_of(wanted.sort), Cluster(now))


@router.post("/jobs", response={201: JobDetail})
def create_job(request: Request, given: NewJob) -> Any:
    """With only a command, it runs once, now."""
    return get_job(request, defining.create_job(given.sent(), request.auth))


@router.post("/jobs/batch", response={201: Created})
def create_jobs(request: Request, given: NewJobs) -> Any:
    """All or none."""
    return {"ids": defining.create_jobs([job.sent() for job in given.jobs], request.auth)}


@router.post("/jobs/preview", response=Preview)
def preview_job(request: Request, given: NewJob) -> Any:
    """Validate a job and say when it would run, without creating it."""
    now = database_now()
    definition = Validator(request.auth, now).validate(given.sent())
    job = Job(**definition.values)
    schedule = schedule_of(job)
    return {
        "schedule": "After other jobs" if job.when else schedule.in_words(),
        "next_times": [] if job.when else list(islice(schedule.times_after(now - TICK), TIMES_SHOWN)),
        "passed": 0 if job.when else schedule.count_between(job.start - TICK, now - TICK),
        "warnings": definition.warnings,
    }


@router.get("/jobs/{job_id}", response=JobDetail)
def get_job(request: Request, job_id: Id) -> Any:
    return detail_of(find(in_scope(Job.objects.all(), request.auth), job_id, "job"))


@router.patch("/jobs/{job_id}", response=JobDetail)
def change_job(request: Request, job_id: Id, given: JobChange) -> Any:
    """Change the fields that are sent. Null restores a default."""
    defining.change_job(job_id, given.sent("version"), request.auth, version=given.version)
    return get_job(request, job_id)


@router.delete("/jobs/{job_id}", response=DONE)
def delete_job(request: Request, job_id: Id) -> None:
    """A running run finishes, and history stays."""
    control.delete(job_id, request.auth)


@router.post("/jobs/{job_id}/run", response=DONE)
def run_job(request: Request, job_id: Id) -> None:
    """Put a run at the front of its pool, past its check, its policy and a pause."""
    control.run_now(job_id, request.auth)


@router.post("/jobs/{job_id}/pause", response=DONE)
def pause_job(request: Request, job_id: Id, given: Until = NO_END) -> None:
    control.pause(job_id, request.auth, given.until)


@router.post("/jobs/{job_id}/resume", response=DONE)
def resume_job(request: Request, job_id: Id) -> None:
    control.resume(job_id, request.auth)


@router.post("/jobs/{job_id}/kill", response=DONE)
def kill_job(request: Request, job_id: Id) -> None:
    """End the run that it has at this moment, with every process that the run started."""
    control.kill(job_id, request.auth)
