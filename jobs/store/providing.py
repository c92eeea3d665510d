"""Adding what arriving jobs refer to and this database lacks. A command need not be written yet."""

from collections.abc import Iterable

from django.db.models.functions import Trim

from jobs.domain.access import Actor
from jobs.domain.states import SITE_STORE
from jobs.models import CheckArrangement, Member, StoreCheck, StoreCommand
from jobs.reports.store_commands import checks_of_command
from jobs.store import audit, editing
from jobs.store.keywords import KEYWORDS, row_id
from jobs.store.plans import ALWAYS_CHECK
from jobs.store.transactions import writing


def add_owner(member_id: object, email: object, actor: Actor) -> int:
    """Add a member with no login and no role, who can only own jobs."""
    actor.require()
    values = editing.read(
        id=(lambda value: None if value is None else row_id(value), member_id),
        email=(lambda value: editing.optional_text(254)(KEYWORDS["sender"][1](value or "")) or None, email),
    )
    with writing():
        member = Member.objects.create(**values)
        audit.record(actor, "create member", member, new={"email": member.email})
        return member.id


def permit(store_id: int, command: object, check_names: Iterable[object], actor: Actor) -> bool:
    """Let a store schedule a command with these checks, and say whether anything had to be added."""
    actor.require()
    name = _name(command)
    own = {"store_id__in": (store_id, SITE_STORE)}
    with writing():
        row: StoreCommand | None = (
            StoreCommand.objects.alias(bare=Trim("command")).filter(bare=name, **own).first()
        )
        missing = set(map(_name, check_names)) - {ALWAYS_CHECK, *checks_of_command(store_id, name)}
        if row and not missing:
            return False
        if row is None:
            row = StoreCommand.objects.create(store_id=store_id, command=name)
            audit.record(actor, "add store command", row, store_id=store_id, new={"command": name})
        for check_name in sorted(missing):
            # A check of this store's own, so that no other store gains anything.
            check = StoreCheck.objects.filter(store_id=store_id, name=check_name).first()
            check = check or StoreCheck.objects.create(store_id=store_id, name=check_name, label=check_name)
            CheckArrangement.objects.create(store_command=row, store_check=check)
            audit.record(actor, "tie check", row, store_id=store_id, new={"check": check_name})
        return True


def _name(value: object) -> str:
    return str(editing.read(commands=(editing.required_text(254), value))["commands"])
