"""The commands, checks and registries that can be used."""

from typing import Any

from ninja import Router
from pydantic import Field

from jobs.catalog import checks, commands, registries
from jobs.domain.states import SITE_STORE
from jobs.reports.broadcast_grid import REFRESH_COMMAND
from jobs.reports.store_commands import checks_of_command, commands_of_store
from jobs.rest.access import Request, require_site, scope_of
from jobs.rest.shapes import Given, Id, Scheduled, Shown, Text
from jobs.store import broadcasts

router = Router(tags=["Commands"])


class ParameterState(Shown):
    name: str
    type: str
    required: bool
    many: bool = Field(description="Whether it takes a list.")


class CommandState(Shown):
    name: str
    summary: str
    parameters: list[ParameterState]
    checks: list[str] = Field(description="Those that its jobs may have.")
    disabled: str | None = Field(description="What the operator must do before it can be used.")


class Refresh(Given):
    name: Text = Field("", description="By default, every registry.")


_EVERY_REGISTRY = Refresh(name="")


@router.get("/commands", response=list[CommandState])
def list_commands(request: Request, store_id: Id | None = None) -> Any:
    """What the site, or a store, may schedule."""
    store_id = scope_of(request.auth, store_id) or SITE_STORE
    is_site = store_id == SITE_STORE
    names = commands().keys() if is_site else commands().keys() & commands_of_store(store_id)
    return [
        {
            "name": name,
            "summary": command.summary,
            "parameters": list(map(_parameter, command.parameters)),
            "checks": sorted(checks() if is_site else checks_of_command(store_id, name)),
            "disabled": command.why_disabled(),
        }
        for name, command in sorted(commands().items())
        if name in names
    ]


@router.get("/registries", response=list[str])
def list_registries(request: Request) -> Any:
    require_site(request.auth)
    return sorted(registries())


@router.post("/registries/refresh", response={201: Scheduled})
def refresh_registry(request: Request, given: Refresh = _EVERY_REGISTRY) -> Any:
    """Makes a broadcast."""
    keywords = {"command": REFRESH_COMMAND, "params": {"registryName": given.name or None}}
    return {"job_id": broadcasts.broadcast(keywords, request.auth)}


def _parameter(parameter: Any) -> dict[str, Any]:
    kind = parameter.kind.__name__ if isinstance(parameter.kind, type) else str(parameter.kind)
    shown = {name: getattr(parameter, name) for name in ("name", "required", "many")}
    return shown | {"type": kind.removeprefix("typing.")}
