"""The page of a run, or of one node's run of a broadcast."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse, JsonResponse
from django.shortcuts import render

from jobs.console.pages import ConsoleRequest, action, enter_scope, go_back, page
from jobs.domain.errors import NotFound, Refused
from jobs.domain.results import reserved_meaning
from jobs.domain.states import RUNNING_STATES, SITE_STORE
from jobs.models import BroadcastRun, Run, RunError
from jobs.reports.cluster import live_nodes
from jobs.reports.output import read_output
from jobs.reports.run_list import elapsed, jobs_of, outcome, retry_chain, split_queue
from jobs.store import control
from jobs.store.keywords import row_id


@page(methods=("GET", "HEAD"))
def run_page(request: ConsoleRequest, run_id: int, of_broadcast: bool = False) -> HttpResponse:
    """With `?after=POSITION`, only the output from there on, as JSON."""
    run = _find_run(request, run_id, of_broadcast)
    if "after" in request.GET:
        try:
            text, position = read_output(run, row_id(request.GET["after"]))
        except ValueError:
            raise Refused("The position in the output must be a number.") from None
        return JsonResponse({"text": text, "position": position})
    job, alive = jobs_of([run])[run.job_id], {node.id for node in live_nodes(request.now)}
    # A page that refreshes itself has the output already.
    output, position = ("", 0) if "X-Refresh" in request.headers else read_output(run)
    context = {
        "title": f"{job} on {run.clone_id}" if of_broadcast else f"Run {run.id} of {job}",
        "run": run,
        "job": job,
        "of_broadcast": of_broadcast,
        "outcome": outcome(run, alive),
        "is_running": run.state in RUNNING_STATES,
        "seconds": elapsed(run, request.now),
        "memory": run.memory and run.memory * 1024,
        "meaning": job.command == "StoredProcedure" and reserved_meaning(run.value),
        "output": output,
        "position": position,
    }
    if of_broadcast:
        context |= {"error": run.error, "node": run.clone_id, "due": run.start}
    else:
        context |= {
            "error": RunError.objects.filter(run_id=run.id).values_list("text", flat=True).first(),
            "node": _place(run.queue or ""),
            "due": run.due or run.start,
            "chain": [(each, outcome(each, alive)) for each in retry_chain(run)],
        }
    return render(request, "console/runs/page.html", context)


@action()
def kill(request: ConsoleRequest, run_id: int, of_broadcast: bool = False) -> HttpResponse:
    control.kill_run(run_id, request.actor, of_broadcast=of_broadcast)
    messages.success(request, f"Run {run_id} is being killed.")
    return go_back(request)


@action()
def retry(request: ConsoleRequest, run_id: int) -> HttpResponse:
    control.retry(run_id, request.actor)
    messages.success(request, "The job is queued to run now, with that run's due time.")
    return go_back(request)


def _find_run(request: ConsoleRequest, run_id: int, of_broadcast: bool) -> Any:
    run: Any = (BroadcastRun if of_broadcast else Run).objects.filter(id=run_id).first()
    store_id = getattr(run, "store_id", SITE_STORE)
    if run is None or not request.actor.may_see(store_id):
        raise NotFound(f"There is no run {run_id}.")
    enter_scope(request, store_id)
    return run


def _place(queue: str) -> str:
    host, clone_id, pool = split_queue(queue)
    return f"{clone_id} on {host}, in the pool {pool}" if clone_id else queue
