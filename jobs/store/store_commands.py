"""Which commands a store may schedule (SCHCMD), and the checks that go with them (CHKCMD, CHKARRANG)."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db.models import QuerySet
from django.db.models.functions import Trim

from jobs.catalog import checks, commands
from jobs.domain.access import Actor
from jobs.domain.errors import Invalid, Refused
from jobs.domain.spellings import did_you_mean
from jobs.domain.states import PLANNED_STATUSES, SITE_STORE
from jobs.models import CheckArrangement, Job, Store, StoreCheck, StoreCommand
from jobs.reports.cluster import live_nodes
from jobs.reports.store_commands import checks_of_command, commands_of_store
from jobs.store import audit, editing
from jobs.store.planning import plan_jobs
from jobs.store.plans import ALWAYS_CHECK
from jobs.store.transactions import Wake, writing


def add_command(store_id: int, command: Any, actor: Actor) -> int:
    """Let a store, or with 0 every store, schedule a command. Returns the SCHCMD_ID."""
    actor.require()
    name = editing.read(command=(editing.required_text(254), command))["command"]
    with writing(Wake.RUNS) as now:
        store = editing.lock(Store, store_id, "store")
        if name not in commands() and not any(name in node.commands for node in live_nodes(now)):
            raise Invalid({"command": f"There is no command {name}.{did_you_mean(name, commands())}"})
        if store.commands.alias(name=Trim("command")).filter(name=name).exists():
            raise Invalid({"command": f"{name} is on the list already."})
        row = StoreCommand.objects.create(store=store, command=name)
        audit.record(actor, "add store command", row, store_id=store.id, new={"command": name})
        plan_jobs(list(_store_jobs(store.id).filter(command=name).values_list("id", flat=True)), now)
        return row.id


def remove_command(command_id: int, actor: Actor, *, version: int | None = None) -> None:
    """Refused if a store's active or paused job would be left without its command."""
    actor.require()
    with writing():
        row = editing.lock(StoreCommand, command_id, "store command", version)
        store_id = row.store_id or SITE_STORE
        with _not_in_use(row, _store_jobs(store_id).filter(command=str(row))):
            audit.record(actor, "remove store command", row, store_id=store_id, old={"command": str(row)})
            row.delete()


def add_check(store_id: int, name: Any, actor: Actor, *, label: Any = "") -> int:
    """Offer a check to a store, or with 0 to every store. Returns the CHKCMD_ID."""
    actor.require()
    values = editing.read(name=(editing.required_text(254), name), label=(editing.optional_text(254), label))
    name = values["name"]
    if name not in checks():
        raise Invalid({"name": f"There is no check {name}.{did_you_mean(name, checks())}"})
    with writing():
        store = editing.lock(Store, store_id, "store")
        if store.checks.alias(bare=Trim("name")).filter(bare=name).exists():
            raise Invalid({"name": f"{name} is on the list already."})
        row = StoreCheck.objects.create(store=store, name=name, label=values["label"] or name)
        audit.record(actor, "add check", row, store_id=store.id, new={"name": name, "label": row.label})
        return row.id


def relabel_check(check_id: int, label: Any, actor: Actor, *, version: int | None = None) -> None:
    actor.require()
    values = editing.read(label=(editing.required_text(254), label))
    with writing():
        row = editing.lock(StoreCheck, check_id, "check", version)
        editing.change(row, actor, "change check", values, row.store_id or SITE_STORE)


def remove_check(check_id: int, actor: Actor, *, version: int | None = None) -> None:
    """Refused if a store's active or paused job would be left without its check."""
    actor.require()
    with writing():
        row = editing.lock(StoreCheck, check_id, "check", version)
        store_id, name = row.store_id or SITE_STORE, (row.name or "").strip()
        if row.id == -1:
            raise Refused(f"{ALWAYS_CHECK} is built in.")
        with _not_in_use(row, _store_jobs(store_id).filter(check_name=name)):
            audit.record(actor, "remove check", row, store_id=store_id, old={"name": name})
            row.delete()


def arrange_check(command_id: int, check_id: int, tied: bool, actor: Actor) -> None:
    """Tie a check to a command, so that the job form offers it, or untie them."""
    actor.require()
    with writing():
        command = editing.lock(StoreCommand, command_id, "store command")
        check = editing.lock(StoreCheck, check_id, "check")
        store_id = command.store_id or check.store_id or SITE_STORE
        pair, details = {"store_command": command, "store_check": check}, {"check": str(check)}
        if tied and check.store_id not in (None, SITE_STORE, store_id):
            raise Invalid({"check": "The check and the command belong to different stores."})
        if tied == CheckArrangement.objects.filter(**pair).exists():
            return
        if tied:
            CheckArrangement.objects.create(**pair)
            audit.record(actor, "tie check", command, store_id=store_id, new=details)
            return
        jobs = _store_jobs(store_id).filter(command=str(command), check_name=(check.name or "").strip())
        with _not_in_use(check, jobs):
            CheckArrangement.objects.filter(**pair).delete()
            audit.record(actor, "untie check", command, store_id=store_id, old=details)


def _store_jobs(store_id: int) -> QuerySet[Job]:
    """The active and paused jobs that a row of this store applies to."""
    jobs = Job.objects.filter(status__in=PLANNED_STATUSES)
    return jobs.exclude(store_id=SITE_STORE) if store_id == SITE_STORE else jobs.filter(store_id=store_id)


@contextmanager
def _not_in_use(row: object, jobs: QuerySet[Job]) -> Iterator[None]:
    """Refuse the removal inside, unless other rows still give these jobs what they had."""
    editing.take_turns()
    uses = set(jobs.values_list("store_id", "command", "check_name").distinct())
    before = _allowed(uses)
    yield
    for store_id, command, check in before - _allowed(uses):
        job = jobs.filter(store_id=store_id, command=command, **({"check_name": check} if check else {}))[0]
        raise Refused(
            f"{row} is in use, by job {job.id} ({job}). Change or delete the jobs that use it first."
        )


def _allowed(uses: set[tuple[int, str, Any]]) -> set[tuple[int, str, str | None]]:
    found: set[tuple[int, str, str | None]] = set()
    for store_id, command, check in uses:
        if command in commands_of_store(store_id):
            found.add((store_id, command, None))
        if check and check != ALWAYS_CHECK and check in checks_of_command(store_id, command):
            found.add((store_id, command, check))
    return found
