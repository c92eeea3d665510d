"""Broadcasts against nodes."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import QuerySet
from django.db.models.functions import Left

from jobs.catalog.queries import parse_query
from jobs.domain.spellings import count_of
from jobs.domain.states import ACTIVE_STATUSES, BROADCAST_POOL, JobStatus, RunState
from jobs.models import BroadcastRun, Job, Node

REFRESH_COMMAND = "RefreshRegistry"
_STATES: dict[str | None, str] = {RunState.RUNNING: "running", RunState.COMPLETED: "succeeded"}
_REFRESHES_REMEMBERED = 200


class Cell(NamedTuple):
    clone_id: str
    state: str  # running, succeeded, failed, pending, or blank where the node has no part in it.
    run: BroadcastRun | None
    obstacle: str = ""  # Why a pending node does not start it.


class GridRow(NamedTuple):
    job: Job
    cells: list[Cell]

    @property
    def state(self) -> str:
        """The worst of the cells."""
        states = {cell.state for cell in self.cells}
        worst = (each for each in ("failed", "running", "pending", "succeeded") if each in states)
        return next(worst, "pending" if self.job.status in ACTIVE_STATUSES else "not run")

    @property
    def summary(self) -> str:
        succeeded = sum(cell.state == "succeeded" for cell in self.cells)
        return f"{succeeded} of {count_of(len(self.involved), 'node')}"

    @property
    def involved(self) -> list[Cell]:
        return [cell for cell in self.cells if cell.state]


def all_broadcasts() -> QuerySet[Job]:
    return Job.objects.filter(pool=BROADCAST_POOL).exclude(status=JobStatus.DELETED)


def grid(jobs: Sequence[Job], live: Sequence[Node]) -> list[GridRow]:
    """A cell for each live node, and for each other node that ran one of these."""
    found = (
        BroadcastRun.objects.filter(job__in=jobs).defer("error", "text").annotate(cause=Left("error", 200))
    )
    runs = {(run.job_id, run.clone_id): run for run in found}
    nodes = {node.clone_id: node for node in live}
    clone_ids = [*nodes, *sorted({clone_id for _, clone_id in runs} - nodes.keys())]
    return [
        GridRow(job, [_cell(job, each, runs.get((job.id, each)), nodes.get(each)) for each in clone_ids])
        for job in jobs
    ]


def last_refreshes() -> dict[str, Job]:
    """The latest broadcast that refreshed each registry by name, and under "" all of them."""
    recent = all_broadcasts().order_by("-id")[:_REFRESHES_REMEMBERED]
    return {
        str(parse_query(job.query).get("registryName", "")): job
        for job in reversed(recent)
        if job.command == REFRESH_COMMAND
    }


def _cell(job: Job, clone_id: str, run: BroadcastRun | None, node: Node | None) -> Cell:
    if run:
        return Cell(clone_id, _STATES.get(run.state, "failed"), run)
    is_meant = node and (not job.host or job.host.lower() == node.host.lower())
    if not (node and is_meant and job.status in ACTIVE_STATUSES):
        return Cell(clone_id, "", None)
    if job.command not in node.commands:
        return Cell(clone_id, "pending", None, "The node does not know the command.")
    return Cell(clone_id, "pending", None, "The node is draining." if node.draining or node.stopping else "")
