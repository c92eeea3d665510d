"""Adding, renaming and deleting stores."""

from typing import Any

from django.db.models.functions import Trim

from jobs.domain.access import Actor
from jobs.domain.errors import Invalid, Refused
from jobs.domain.spellings import count_of
from jobs.domain.states import PLANNED_STATUSES, SITE_STORE
from jobs.models import Job, Store, Tally
from jobs.store import audit, editing
from jobs.store.keywords import whole_number
from jobs.store.planning import plan_jobs
from jobs.store.transactions import Wake, writing


def create_store(identifier: Any, actor: Actor, *, store_id: Any = None) -> int:
    """`store_id` keeps the STOREENT_ID that the store has elsewhere."""
    actor.require()
    with writing(Wake.RUNS) as now:
        name = _free_identifier(identifier)
        if store_id is not None:
            store_id = editing.read(store_id=(whole_number(1, 2**31 - 1), store_id))["store_id"]
            if Store.objects.filter(id=store_id).exists():
                raise Invalid({"store_id": f"Another store has the id {store_id}."})
        store = Store.objects.create(id=store_id, identifier=name)
        audit.record(actor, "create store", store, store_id=store.id, new={"identifier": name})
        orphans = Job.objects.filter(store=store, status__in=PLANNED_STATUSES)  # Inserted by hand before it.
        plan_jobs(list(orphans.values_list("id", flat=True)), now)
        return store.id


def rename_store(store_id: int, identifier: Any, actor: Actor, *, version: int | None = None) -> None:
    actor.require()
    with writing():
        name = _free_identifier(identifier, store_id)
        store = _lock_store(store_id, version)
        editing.change(store, actor, "change store", {"identifier": name}, store.id)


def delete_store(store_id: int, actor: Actor, *, version: int | None = None) -> None:
    """Its commands, checks and roles go with it. Refused while it has a job, even a deleted one."""
    actor.require()
    with writing():
        store = _lock_store(store_id, version)
        if count := Job.objects.filter(store=store).count():
            raise Refused(
                f"{store} still has {count_of(count, 'job')}, counting deleted ones with history. "
                "Delete them, and remove the store's records."
            )
        audit.record(actor, "delete store", store, old={"identifier": store.identifier})
        Tally.objects.filter(store=store).delete()
        store.delete()


def _lock_store(store_id: int, version: int | None) -> Store:
    if store_id == SITE_STORE:
        raise Refused("The site is built in: it cannot be renamed or deleted.")
    return editing.lock(Store, store_id, "store", version)


def _free_identifier(identifier: Any, own_id: Any = None) -> str:
    name: str = editing.read(identifier=(editing.required_text(254), identifier))["identifier"]
    editing.take_turns()
    if Store.objects.alias(name=Trim("identifier")).filter(name__iexact=name).exclude(id=own_id).exists():
        raise Invalid({"identifier": f"The name {name} is taken."})
    return name
