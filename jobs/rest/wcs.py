"""WebSphere Commerce's scheduler commands, under their own names and with their own parameters."""

from collections.abc import Callable
from typing import Any

from ninja import Router

from jobs.builtin.cleaning import cut_off
from jobs.domain.errors import Invalid
from jobs.reports.clock import database_now
from jobs.rest.access import Request
from jobs.rest.shapes import Shown
from jobs.rest.wcs_parameters import JOB_PARAMETERS, Parameters, described, in_wcs_terms, parameters_of
from jobs.store import broadcasts, control, defining, orders, retention

router = Router(tags=["WCS commands"])
Work = Callable[[Request, Parameters], dict[str, Any]]
ORDER_COMMAND = "ScheduledOrderProcess"


class Affected(Shown):
    jobId: int


class Cancelled(Shown):
    jobIds: list[int]


def _command(name: str, *names: str, answer: type[Shown] = Affected) -> Callable[[Work], Work]:
    def register(work: Work) -> Work:
        def view(request: Request) -> Any:
            given = parameters_of(request, names)
            with in_wcs_terms(given):
                return work(request, given)

        details: Any = {"summary": name, "description": work.__doc__, "openapi_extra": described(names)}
        router.add_api_operation(
            f"/{name}", ["POST"], view, response=answer, operation_id=name, url_name=name, **details
        )
        return work

    return register


@_command("AddJob", *JOB_PARAMETERS)
def add_job(request: Request, given: Parameters) -> dict[str, Any]:
    """`start` is YYYY:MM:DD:HH:MM:SS, or HH:MM:SS for today. `name` is the user whom the job belongs to."""
    return {"jobId": defining.create_job(given.keywords(request.auth), request.auth)}


@_command("EditJob", "jobId", *JOB_PARAMETERS)
def edit_job(request: Request, given: Parameters) -> dict[str, Any]:
    """A parameter that is left out stays as it is, and an empty one gets its default."""
    defining.change_job(job_id := given.required_id("jobId"), given.keywords(request.auth), request.auth)
    return {"jobId": job_id}


@_command("RemoveJob", "jobId")
def remove_job(request: Request, given: Parameters) -> dict[str, Any]:
    """Delete a job. Its history stays."""
    control.delete(job_id := given.required_id("jobId"), request.auth)
    return {"jobId": job_id}


@_command("CleanJob", "endTime", "days", "jobId", "storeId")
def clean_job(request: Request, given: Parameters) -> dict[str, Any]:
    """Remove history from before `endTime` (a time, LASTWEEK or LASTMONTH), or older than `days`."""
    before = cut_off(given.get("endTime", ""), given.id("days"), database_now())
    where = {"store_id": given.id("storeId") or None, "job_id": given.id("jobId")}
    return {"jobId": retention.remove_records(before, request.auth, **where)}


@_command("AddBroadcastJob", "pathInfo", "queryString", "name", "host", "description")
def add_broadcast_job(request: Request, given: Parameters) -> dict[str, Any]:
    """Run a command once on every node, now."""
    return {"jobId": broadcasts.broadcast(given.keywords(request.auth), request.auth)}


@_command("RefreshRegistry", "registryName")
def refresh_registry(request: Request, given: Parameters) -> dict[str, Any]:
    """Make every node load a registry again, or all of them."""
    return {"jobId": broadcasts.broadcast({"command": "RefreshRegistry", "params": given}, request.auth)}


@_command("OrderSchedule", "orderId", *JOB_PARAMETERS)
def schedule_order(request: Request, given: Parameters) -> dict[str, Any]:
    """Make a store job that gets `orderId`. Its command is `pathInfo`, by default ScheduledOrderProcess."""
    if not given.id("storeId"):
        raise Invalid({"store": "A scheduled order belongs to a store."})
    keywords = {"command": ORDER_COMMAND} | given.keywords(request.auth)
    return {"jobId": orders.schedule_order(given.required_id("orderId"), keywords, request.auth)}


@_command("ScheduledOrderCancel", "orderId", "storeId", answer=Cancelled)
def cancel_order(request: Request, given: Parameters) -> dict[str, Any]:
    """Delete the order's jobs."""
    store_id = given.id("storeId") or None
    return {"jobIds": orders.cancel_order(given.required_id("orderId"), request.auth, store_id)}
