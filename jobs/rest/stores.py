"""Stores, and the commands and checks that each may schedule."""

from typing import Annotated, Any

from ninja import Query, Router
from pydantic import BeforeValidator, Field

from jobs.domain.states import SITE_STORE
from jobs.models import StoreCheck, StoreCommand
from jobs.reports.access import visible_stores
from jobs.rest.access import Request, find_store
from jobs.rest.shapes import DONE, Given, Id, Page, Paging, RowVersion, Shown, Text, Trimmed, Version, page_of
from jobs.store import store_commands, stores

router = Router(tags=["Stores"])
Owner = Annotated[
    int, BeforeValidator(lambda value: value or SITE_STORE), Field(description="0: every store.")
]


class StoreState(Shown):
    id: int = Field(description="0 is the site.")
    identifier: Trimmed
    version: RowVersion


class NewStore(Given):
    identifier: Text
    id: Id | None = Field(None, description="To keep the STOREENT_ID that it has elsewhere.")


class StoreChange(Given):
    identifier: Text
    version: Version = None


class StoreCommandState(Shown):
    id: int
    store_id: Owner
    command: Trimmed
    check_ids: list[int] = []


class StoreCheckState(Shown):
    id: int
    store_id: Owner
    name: Trimmed
    label: Trimmed
    version: RowVersion


class NewStoreCommand(Given):
    command: Text


class NewStoreCheck(Given):
    name: Text
    label: Text = ""


class StoreCheckChange(Given):
    label: Text
    version: Version = None


@router.get("/stores", response=Page[StoreState])
def list_stores(request: Request, paging: Query[Paging]) -> Any:
    return page_of(visible_stores(request.auth), paging)


@router.post("/stores", response={201: StoreState})
def create_store(request: Request, given: NewStore) -> Any:
    return get_store(request, stores.create_store(given.identifier, request.auth, store_id=given.id))


@router.get("/stores/{store_id}", response=StoreState)
def get_store(request: Request, store_id: Id) -> Any:
    return find_store(request.auth, store_id)


@router.patch("/stores/{store_id}", response=StoreState)
def rename_store(request: Request, store_id: Id, given: StoreChange) -> Any:
    stores.rename_store(store_id, given.identifier, request.auth, version=given.version)
    return get_store(request, store_id)


@router.delete("/stores/{store_id}", response=DONE)
def delete_store(request: Request, store_id: Id) -> None:
    stores.delete_store(store_id, request.auth)


@router.get("/stores/{store_id}/commands", response=list[StoreCommandState])
def list_store_commands(request: Request, store_id: Id) -> Any:
    """Its SCHCMD rows, and those of every store."""
    offered = {check.id for check in list_store_checks(request, store_id)}
    rows = StoreCommand.objects.filter(store_id__in=(store_id, SITE_STORE)).prefetch_related("arrangements")
    return [
        vars(row) | {"check_ids": sorted(offered & {tie.store_check_id for tie in row.arrangements.all()})}
        for row in rows.order_by("id")
    ]


@router.post("/stores/{store_id}/commands", response={201: StoreCommandState})
def add_store_command(request: Request, store_id: Id, given: NewStoreCommand) -> Any:
    return StoreCommand.objects.get(id=store_commands.add_command(store_id, given.command, request.auth))


@router.delete("/store-commands/{command_id}", response=DONE)
def remove_store_command(request: Request, command_id: Id) -> None:
    store_commands.remove_command(command_id, request.auth)


@router.get("/stores/{store_id}/checks", response=list[StoreCheckState])
def list_store_checks(request: Request, store_id: Id) -> Any:
    """Its CHKCMD rows, and those of every store."""
    scope = (find_store(request.auth, store_id).id, SITE_STORE)
    return StoreCheck.objects.filter(store_id__in=scope).order_by("id")


@router.post("/stores/{store_id}/checks", response={201: StoreCheckState})
def add_store_check(request: Request, store_id: Id, given: NewStoreCheck) -> Any:
    check_id = store_commands.add_check(store_id, given.name, request.auth, label=given.label)
    return StoreCheck.objects.get(id=check_id)


@router.patch("/store-checks/{check_id}", response=DONE)
def relabel_store_check(request: Request, check_id: Id, given: StoreCheckChange) -> None:
    store_commands.relabel_check(check_id, given.label, request.auth, version=given.version)


@router.delete("/store-checks/{check_id}", response=DONE)
def remove_store_check(request: Request, check_id: Id) -> None:
    store_commands.remove_check(check_id, request.auth)


@router.put("/store-commands/{command_id}/checks/{check_id}", response=DONE)
def tie_check(request: Request, command_id: Id, check_id: Id) -> None:
    """Let the command's jobs have this check."""
    store_commands.arrange_check(command_id, check_id, True, request.auth)


@router.delete("/store-commands/{command_id}/checks/{check_id}", response=DONE)
def untie_check(request: Request, command_id: Id, check_id: Id) -> None:
    store_commands.arrange_check(command_id, check_id, False, request.auth)
