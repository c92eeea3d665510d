from datetime import datetime
from typing import Annotated, Any

from django.db.models import OuterRef, Subquery
from ninja import Query, Router
from pydantic import Field

from jobs.domain.states import RUNNING_STATES
from jobs.models import BroadcastRun, Job, Run, RunError
from jobs.reports.access import visible_stores
from jobs.reports.output import read_output
from jobs.reports.recent_runs import runs_of_stores
from jobs.reports.run_list import causes_of
from jobs.rest.access import Request, find, find_store, in_scope
from jobs.rest.shapes import DONE, Id, Moment, Page, Paging, Shown, Trimmed, page_of
from jobs.store import control

router = Router(tags=["Runs"])
Position = Annotated[
    Id, Field(ge=0, description="The `position` of the answer before, to get only what is new.")
]


class Outcome(Shown):
    id: int
    job_id: int
    state: Trimmed = Field(description="R running, RF running as a retry, C completed, CF failed.")
    reason: Trimmed = Field(description="Why it failed: error, negative, timeout, killed, crashed or lost.")
    started: datetime | None
    ended: datetime | None
    value: int | None = Field(description="What the command returned, if a whole number.")
    text: str | None = Field(description="Anything else that it returned.")
    cpu: float | None = Field(description="Seconds.")
    memory: int | None = Field(description="The peak, in KiB.")
    progress: float | None = Field(description="From 0 to 1.")
    message: str | None


class RunState(Outcome):
    store_id: int
    due: datetime | None
    attempt: int | None
    manual: bool
    retry_of: int | None
    queue: Trimmed = Field(description="host:clone id:pool")
    error: str | None = Field(validation_alias="error_text", description="In a list, only its first line.")


class Output(Shown):
    text: str
    position: int
    ended: bool = Field(description="Whether nothing more will come.")


class RunFilter(Paging):
    store_id: Id | None = None
    job_id: Id | None = None
    failed: bool = Field(False, description="Only failures.")
    since: Moment | None = Field(None, description="Started at this time or later.")
    until: Moment | None = Field(None, description="Started before this time.")


@router.get("/runs", response=Page[RunState])
def list_runs(request: Request, wanted: Query[RunFilter]) -> Any:
    """The latest start first."""
    bounds = {"started__gte": wanted.since, "started__lt": wanted.until}
    runs = Run.objects.filter(**{name: moment for name, moment in bounds.items() if moment})
    runs = runs.filter(reason__isnull=False) if wanted.failed else runs
    if wanted.job_id is not None:
        jobs = in_scope(Job.objects.all(), request.auth, wanted.store_id)
        runs = runs.filter(job=find(jobs, wanted.job_id, "job"))
    elif wanted.store_id is not None:
        runs = runs.filter(store=find_store(request.auth, wanted.store_id))
    else:
        runs = runs_of_stores(runs, visible_stores(request.auth), wanted.cursor, wanted.limit)
    return page_of(runs, wanted, "-started", _with_errors)


@router.get("/runs/{run_id}", response=RunState)
def get_run(request: Request, run_id: Id) -> Any:
    error = Subquery(RunError.objects.filter(run=OuterRef("id")).values("text"))
    return find(in_scope(Run.objects.annotate(error_text=error), request.auth), run_id, "run")


@router.get("/runs/{run_id}/output", response=Output)
def get_output(request: Request, run_id: Id, after: Position = 0) -> Any:
    """What the run has printed so far."""
    return output_of(find(in_scope(Run.objects.all(), request.auth), run_id, "run"), after)


@router.post("/runs/{run_id}/kill", response=DONE)
def kill_run(request: Request, run_id: Id) -> None:
    """Refused if that run has ended, so it never hits the job's next run."""
    control.kill_run(run_id, request.auth)


@router.post("/runs/{run_id}/retry", response=DONE)
def retry_run(request: Request, run_id: Id) -> None:
    """Run a failed run's job now, with that run's due time."""
    control.retry(run_id, request.auth)


def output_of(run: Run | BroadcastRun, after: int) -> dict[str, Any]:
    text, position = read_output(run, after)
    return {"text": text, "position": position, "ended": run.state not in RUNNING_STATES}


def _with_errors(runs: list[Any]) -> list[Any]:
    causes = causes_of(runs)
    for run in runs:
        run.error_text = causes.get(run.id)
    return runs
