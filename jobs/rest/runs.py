from datetime import datetime
from functools import partial
from typing import Annotated, Any, Literal

from django.db.models import OuterRef, QuerySet, Subquery
from ninja import Query, Router
from pydantic import BaseModel, Field

from jobs.domain.access import Actor
from jobs.domain.states import RUNNING_STATES
from jobs.models import BroadcastRun, Job, Run, RunError
from jobs.reports import paging, run_list
from jobs.reports.access import visible_stores
from jobs.reports.clock import database_now
from jobs.reports.cluster import Cluster
from jobs.reports.exports import runs_csv
from jobs.reports.merged_runs import merged_page
from jobs.reports.output import read_output
from jobs.rest.access import Request, find, find_store, in_scope
from jobs.rest.shapes import CSV, DONE, Id, Moment, Page, Paging, Search, Shown, Trimmed, page_of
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


class RunFilter(BaseModel):
    store_id: Id | None = None
    job_id: Id | None = None
    search: Search = ""
    failed: bool = Field(False, description="Only failures.")
    succeeded: bool = Field(False, description="Only successes.")
    running: bool = Field(False, description="Only those that have not ended.")
    since: Moment | None = Field(None, description="Started at this time or later.")
    until: Moment | None = Field(None, description="Started before this time.")
    sort: Literal[run_list.SORT_NAMES] = run_list.NEWEST_FIRST  # type: ignore[valid-type]

    def runs(self, actor: Actor) -> tuple[QuerySet[Run], paging.Pager]:
        """The matches, and how to page through them by an index."""
        store_id = self.store_id
        if self.job_id is not None:
            find(in_scope(Job.objects.all(), actor, store_id), self.job_id, "job")
        elif store_id is not None:
            find_store(actor, store_id)
        runs = run_list.find_runs(store_id, **self.model_dump(include={"job_id", "search", "since", "until"}))
        results = (run_list.with_result(result) for result in run_list.RESULTS if getattr(self, result))
        is_merged = store_id is None and self.job_id is None
        pager = partial(merged_page, visible_stores(actor)) if is_merged else paging.page_of
        return in_scope(runs, actor).filter(*results), pager


class RunPaging(Paging, RunFilter):
    pass


@router.get("/runs", response=Page[RunState])
def list_runs(request: Request, wanted: Query[RunPaging]) -> Any:
    """By default the latest start first."""
    runs, pager = wanted.runs(request.auth)
    return page_of(runs, wanted, wanted.sort, _with_errors, pager)


@router.get("/runs.csv", openapi_extra=CSV)
def export_runs(request: Request, wanted: Query[RunFilter]) -> Any:
    """Every match, streamed, as the console exports it."""
    runs, pager = wanted.runs(request.auth)
    return runs_csv(runs, wanted.sort, Cluster(database_now()), pager)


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
    causes = run_list.causes_of(runs)
    for run in runs:
        run.error_text = causes.get(run.id)
    return runs
