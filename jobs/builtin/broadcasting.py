"""AddBroadcastJob and RefreshRegistry."""

from typing import Any

from jobs.api import Invalid, Run, RunFailed, SchedulerError, broadcast, command
from jobs.builtin.listed import bad
from jobs.catalog import commands, registries
from jobs.catalog.queries import parse_query
from jobs.domain.spellings import did_you_mean
from jobs.domain.states import EVERY_NODE_COMMAND, SITE_STORE
from jobs.models import Job
from jobs.reports.clock import database_now
from jobs.reports.cluster import live_nodes


def is_broadcast(run: Run) -> bool:
    job = Job.objects.filter(id=run.job_id).only("pool").first() if run.job_id else None
    return job is not None and job.is_broadcast


def _validate_inner(arguments: dict[str, Any]) -> None:
    name = arguments["pathInfo"].strip()
    if name == EVERY_NODE_COMMAND:
        raise bad("pathInfo", "name the command that every node should run, not AddBroadcastJob.")
    if inner := commands().get(name):
        inner.arguments(parse_query(arguments.get("queryString")), SITE_STORE, "")
    elif not any(name in node.commands for node in live_nodes(database_now())):
        raise Invalid(
            {"command": f"There is no command {name} to broadcast.{did_you_mean(name, commands())}"}
        )


@command(EVERY_NODE_COMMAND, validate=_validate_inner, site_only=True)
def add_broadcast_job(run: Run, pathInfo: str, queryString: str = "") -> None:
    """Run the command `pathInfo`, with the parameters in `queryString`, once on every node."""
    _broadcast(pathInfo, queryString)


def _validate_registry(arguments: dict[str, Any]) -> None:
    if (name := arguments.get("registryName", "").strip()) and name not in registries():
        hint = (
            did_you_mean(name, registries()) or " Declare it with @registry, or leave it out to refresh all."
        )
        raise bad("registryName", f"there is no registry {name!r:.100}.{hint}")


@command("RefreshRegistry", validate=_validate_registry, site_only=True)
def refresh_registry(run: Run, registryName: str = "") -> None:
    """Make every worker of every node load a registry again, or all registries if none is named."""
    name = registryName.strip()
    if not is_broadcast(run):
        _broadcast("RefreshRegistry", {"registryName": name or None})
        return
    for each in [registries()[name]] if name else registries().values():
        each.refresh()
        print(f"Refreshed {each.name}.")


def _broadcast(name: str, params: Any) -> None:
    try:
        print(f"Broadcast {name} as job {broadcast(name, params)}.")
    except SchedulerError as error:
        raise RunFailed(f"{name} cannot be broadcast. {error}") from None
