from datetime import datetime
from typing import Any, Literal

from ninja import Query, Router
from pydantic import Field

from jobs.catalog.queries import parse_query
from jobs.domain.states import ACTIVE_STATUSES
from jobs.models import BroadcastRun, Job
from jobs.reports.broadcast_grid import all_broadcasts, grid
from jobs.reports.clock import database_now
from jobs.reports.cluster import Cluster
from jobs.reports.why import standing_of_broadcast
from jobs.rest.access import Request, find, require_site
from jobs.rest.definitions import NewJob
from jobs.rest.runs import Outcome, Output, Position, output_of
from jobs.rest.shapes import DONE, Id, Page, Paging, Shown, Trimmed, page_of
from jobs.store import broadcasts, control

router = Router(tags=["Broadcasts"])


class OnNode(Shown):
    clone_id: str
    state: Literal["pending", "running", "succeeded", "failed"]
    run_id: int | None


class Broadcast(Shown):
    id: int
    command: str
    params: dict[str, str | list[str]]
    title: Trimmed
    host: Trimmed
    start: datetime
    expired: bool
    why: str = Field(description="What holds it up, if anything does.")
    parent_id: int | None
    nodes: list[OnNode]


class BroadcastRunState(Outcome):
    clone_id: str
    error: str | None


@router.get("/broadcasts", response=Page[Broadcast])
def list_broadcasts(request: Request, paging: Query[Paging]) -> Any:
    require_site(request.auth)
    return page_of(all_broadcasts(), paging, show=_shown)


@router.post("/broadcasts", response={201: Broadcast})
def create_broadcast(request: Request, given: NewJob) -> Any:
    """Run a command once on every node, now. It is a job: kill or delete it under /jobs."""
    return get_broadcast(request, broadcasts.broadcast(given.sent(), request.auth))


@router.get("/broadcasts/{broadcast_id}", response=Broadcast)
def get_broadcast(request: Request, broadcast_id: Id) -> Any:
    require_site(request.auth)
    return _shown([find(all_broadcasts(), broadcast_id, "broadcast")])[0]


@router.get("/broadcast-runs/{broadcast_run_id}", response=BroadcastRunState)
def get_broadcast_run(request: Request, broadcast_run_id: Id) -> Any:
    require_site(request.auth)
    return find(BroadcastRun.objects, broadcast_run_id, "run")


@router.get("/broadcast-runs/{broadcast_run_id}/output", response=Output)
def get_broadcast_output(request: Request, broadcast_run_id: Id, after: Position = 0) -> Any:
    return output_of(get_broadcast_run(request, broadcast_run_id), after)


@router.post("/broadcast-runs/{broadcast_run_id}/kill", response=DONE)
def kill_broadcast_run(request: Request, broadcast_run_id: Id) -> None:
    control.kill_run(broadcast_run_id, request.auth, of_broadcast=True)


def _shown(jobs: list[Job]) -> list[Any]:
    cluster = Cluster(database_now())
    return [
        vars(row.job)
        | {
            "params": parse_query(row.job.query),
            "expired": row.job.status not in ACTIVE_STATUSES,
            "why": standing_of_broadcast(row, cluster).why,
            "nodes": [cell._asdict() | {"run_id": cell.run and cell.run.id} for cell in row.involved],
        }
        for row in grid(jobs, cluster.nodes)
    ]
