"""The scheduler as a whole, its nodes and its pools."""

from datetime import datetime
from typing import Any, Literal

from ninja import Router
from pydantic import Field

from jobs import __version__
from jobs.models import Pool
from jobs.reports.clock import database_now
from jobs.reports.cluster import Cluster
from jobs.reports.nodes import node_states
from jobs.rest.access import Request, require_site
from jobs.rest.shapes import DONE, NO_END, Given, Number, RowVersion, Shown, Until, Version
from jobs.store import cluster

router = Router(tags=["Cluster"])


class SchedulerState(Shown):
    release: str
    now: datetime = Field(description="By the database's clock.")
    has_live_node: bool
    paused: bool
    paused_until: datetime | None


class Load(Shown):
    pool: str
    used: int
    slots: int


class NodeState(Shown):
    clone_id: str
    host: str
    release: str
    started: datetime
    heartbeat: datetime
    state: Literal["alive", "draining", "stopping", "silent"]
    pools: list[Load]


class PoolState(Shown):
    name: str
    slots: int = Field(description="On each node.")
    paused: bool
    paused_until: datetime | None
    version: RowVersion


class PoolSize(Given):
    slots: Number
    version: Version = None


@router.get("/scheduler", response=SchedulerState)
def get_scheduler(request: Request) -> Any:
    state = Cluster(database_now())
    summary = {"release": __version__, "now": state.now, "has_live_node": bool(state.nodes)}
    return summary | _pause_of(state.site, state.now)


@router.post("/scheduler/pause", response=DONE)
def pause_scheduler(request: Request, given: Until = NO_END) -> None:
    """Nothing starts but by Run now. This is downtime: each job's policy decides about missed times."""
    cluster.set_paused(None, True, request.auth, given.until)


@router.post("/scheduler/resume", response=DONE)
def resume_scheduler(request: Request) -> None:
    cluster.set_paused(None, False, request.auth)


@router.get("/nodes", response=list[NodeState])
def list_nodes(request: Request) -> Any:
    """Those that have neither stopped nor been declared lost."""
    require_site(request.auth)
    return [
        vars(node) | {"state": state, "pools": [load._asdict() for load in loads]}
        for node, state, loads in node_states(Cluster(database_now()))
    ]


@router.post("/nodes/{clone_id}/drain", response=DONE)
def drain_node(request: Request, clone_id: str) -> None:
    """It finishes its runs and takes no more."""
    cluster.set_draining(clone_id, True, request.auth)


@router.post("/nodes/{clone_id}/resume", response=DONE)
def resume_node(request: Request, clone_id: str) -> None:
    cluster.set_draining(clone_id, False, request.auth)


@router.get("/pools", response=list[PoolState])
def list_pools(request: Request) -> Any:
    require_site(request.auth)
    now = database_now()
    return [vars(pool) | _pause_of(pool, now) for pool in Pool.objects.order_by("name")]


@router.put("/pools/{name}", response=DONE)
def save_pool(request: Request, name: str, given: PoolSize) -> None:
    """Add a pool, or change its slots. Nodes follow without a restart."""
    cluster.save_pool(name, given.slots, request.auth, version=given.version)


@router.delete("/pools/{name}", response=DONE)
def delete_pool(request: Request, name: str) -> None:
    cluster.delete_pool(name, request.auth)


@router.post("/pools/{name}/pause", response=DONE)
def pause_pool(request: Request, name: str, given: Until = NO_END) -> None:
    cluster.set_paused(name, True, request.auth, given.until)


@router.post("/pools/{name}/resume", response=DONE)
def resume_pool(request: Request, name: str) -> None:
    cluster.set_paused(name, False, request.auth)


def _pause_of(row: Any, now: datetime) -> dict[str, Any]:
    paused = row.is_paused(now)
    return {"paused": paused, "paused_until": row.paused_until if paused else None}
