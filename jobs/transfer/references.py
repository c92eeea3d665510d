"""The calendars, stores and members that a jobs file declares. Each is added if it is missing."""

from collections.abc import Callable
from typing import Any

from jobs.domain.access import Actor
from jobs.domain.errors import Invalid
from jobs.domain.states import SITE_MEMBER
from jobs.models import Calendar, Member, Store
from jobs.store import calendars, providing, stores
from jobs.store.references import find_calendar, find_member, find_store
from jobs.transfer.differences import Change, Difference

_CALENDAR_KEYS = ("country", "dates", "windows")


class References:
    """`ids` has the row that each declared name stands for, by the keyword that jobs use it in."""

    def __init__(self, actor: Actor, difference: Difference) -> None:
        self.actor, self.difference = actor, difference
        self.ids: dict[str, dict[str, int]] = {"calendar": {}, "store": {}, "member": {}}
        self.sections: dict[str, Callable[[str, dict[str, Any]], None]] = {
            "calendars": self._calendar,
            "stores": self._store,
            "members": self._member,
        }

    def _calendar(self, name: str, table: dict[str, Any]) -> None:
        _require_keys(table, *_CALENDAR_KEYS)
        values = {key: _lines(table.get(key, "")) for key in _CALENDAR_KEYS}
        row: Calendar | None = find_calendar(name)
        if row is None:
            self.ids["calendar"][name] = calendars.create_calendar({"name": name, **values}, self.actor)
            self.difference.changes.append(Change("add", "calendar", name, {}, table))
            return
        self.ids["calendar"][name] = row.id
        old = {key: getattr(row, key) for key in values}
        if values != old:
            calendars.change_calendar(row.id, values, self.actor)
            row.refresh_from_db()
            if new := {key: getattr(row, key) for key in old if getattr(row, key) != old[key]}:
                self.difference.changes.append(Change("change", "calendar", name, old, new))

    def _store(self, name: str, table: dict[str, Any]) -> None:
        _require_keys(table, "id", "commands")
        commands = table.get("commands", {})
        if isinstance(commands, list):
            commands = {str(command): [] for command in commands}
        if not isinstance(commands, dict) or not all(isinstance(each, list) for each in commands.values()):
            raise Invalid({"commands": 'Give ["SyncStock"], or with checks { SyncStock = ["MarketOpen"] }.'})
        if row := find_store(name):
            store_id = row.id
        else:
            wanted = table.get("id")
            is_free = isinstance(wanted, int) and wanted > 0 and not Store.objects.filter(id=wanted).exists()
            store_id = stores.create_store(name, self.actor, store_id=wanted if is_free else None)
        self.ids["store"][name] = store_id
        added = {
            key: checks
            for key, checks in commands.items()
            if providing.permit(store_id, key, checks, self.actor)
        }
        if added or not row:
            self.difference.changes.append(
                Change("change" if row else "add", "store", name, {}, {"commands": added})
            )

    def _member(self, name: str, table: dict[str, Any]) -> None:
        _require_keys(table, "email")
        email, is_id = table.get("email"), name.removeprefix("-").isdecimal()
        row = find_member(name)
        if row is None and email and not is_id:
            row = Member.objects.filter(email__iexact=str(email), user=None).first()
        if row:
            self.ids["member"][name] = row.id
        elif email or is_id:
            self.ids["member"][name] = providing.add_owner(name if is_id else None, email, self.actor)
            self.difference.changes.append(Change("add", "member", name, {}, table))
        else:
            self.ids["member"][name] = SITE_MEMBER
            self.difference.warn(f"There is no member {name}, so the site owns that member's jobs.")


def _lines(value: Any) -> Any:
    return "\n".join(map(str, value)) if isinstance(value, list) else value


def _require_keys(table: dict[str, Any], *known: str) -> None:
    if unknown := [key for key in table if key not in known]:
        raise Invalid(dict.fromkeys(unknown, f"There is no such key here. Use {', '.join(known)}."))
