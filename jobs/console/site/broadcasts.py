"""Broadcasts: the grid of all, one of them, and one node's run."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from jobs.console.pages import ConsoleRequest, action, enter_scope, page
from jobs.console.site.shared import show
from jobs.domain.errors import NotFound
from jobs.domain.states import ACTIVE_STATUSES, BROADCAST_POOL, SITE_STORE
from jobs.models import Job
from jobs.reports.broadcast_grid import all_broadcasts, grid
from jobs.reports.cluster import Cluster
from jobs.reports.paging import page_of
from jobs.reports.why import standing_of_broadcast
from jobs.store import control
from jobs.store.broadcasts import expiry

_GRID_ROWS = 25


@page("site viewer", ("GET", "HEAD"))
def broadcasts(request: ConsoleRequest) -> HttpResponse:
    found = page_of(all_broadcasts(), "-pk", request.GET.get("cursor"), _GRID_ROWS)
    cluster = Cluster(request.now)
    rows = [(row, standing_of_broadcast(row, cluster)) for row in grid(found.rows, cluster.nodes)]
    return show(request, "broadcasts", "Broadcasts", page=found, rows=rows)


@page("site viewer", ("GET", "HEAD"))
def broadcast(request: ConsoleRequest, job_id: int) -> HttpResponse:
    job = find_broadcast(job_id)
    enter_scope(request, SITE_STORE)
    cluster = Cluster(request.now)
    [row] = grid([job], cluster.nodes)
    return show(
        request,
        "broadcast",
        job,
        job=job,
        row=row,
        standing=standing_of_broadcast(row, cluster),
        is_open=job.status in ACTIVE_STATUSES,
        is_running=any(cell.state == "running" for cell in row.cells),
        expires=job.start + expiry(),
    )


@action("site admin")
def kill(request: ConsoleRequest, job_id: int) -> HttpResponse:
    control.kill(find_broadcast(job_id).id, request.actor)
    messages.success(request, "Every node that is running it is told to kill it.")
    return redirect("console:broadcast", job_id)


@action("site admin")
def delete(request: ConsoleRequest, job_id: int) -> HttpResponse:
    control.delete(find_broadcast(job_id).id, request.actor)
    messages.success(request, "The broadcast is deleted.")
    return redirect("console:broadcasts")


def find_broadcast(job_id: int | str) -> Job:
    try:
        return Job.objects.get(id=job_id, pool=BROADCAST_POOL)
    except (Job.DoesNotExist, ValueError):
        raise NotFound("There is no such broadcast.") from None
