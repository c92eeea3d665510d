"""What edits have in common: reading values, locking a row, and auditing the difference."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any, TypeVar

from django.db.models import Model
from django.utils.timezone import get_default_timezone

from jobs.domain.access import Actor
from jobs.domain.errors import Invalid, NotFound, Stale
from jobs.domain.states import SITE_STORE
from jobs.models import Store
from jobs.models.base import Table
from jobs.store import audit
from jobs.store.keywords import moment, sentence, text

Row = TypeVar("Row", bound=Model)
Reader = Callable[[Any], Any]


def read(**given: tuple[Reader, Any]) -> dict[str, Any]:
    """Each keyword's value through its reader. Raises Invalid with every keyword that is wrong."""
    values, errors = {}, {}
    for keyword, (reader, value) in given.items():
        try:
            values[keyword] = reader(value)
        except ValueError as error:
            errors[keyword] = sentence(error)
    if errors:
        raise Invalid(errors)
    return values


def read_instant(keyword: str, value: Any, now: datetime) -> datetime:
    """A time, by default in TIME_ZONE, or a timedelta from now. Raises Invalid."""
    given: datetime | timedelta = read(**{keyword: (moment, value)})[keyword]
    if isinstance(given, timedelta):
        return now + given
    return given if given.tzinfo else given.replace(tzinfo=get_default_timezone())


def required_text(longest: int) -> Reader:
    def reader(value: Any) -> str:
        if not (found := text(longest)(value or "")):
            raise ValueError("this cannot be blank")
        return found

    return reader


def optional_text(longest: int) -> Reader:
    return lambda value: text(longest)(value or "") or ""


def lock(model: type[Row], row_id: int, noun: str, version: int | None = None) -> Row:
    """Raises NotFound, or Stale if the row is no longer at `version`."""
    row: Any = model._default_manager.select_for_update().filter(pk=row_id).first()
    if row is None:
        raise NotFound(f"There is no {noun} {row_id}.")
    require_version(row, version, noun)
    return row


def require_version(row: Table, version: int | None, noun: str) -> None:
    if version not in (None, row.version or 0):
        raise Stale(
            f"Someone else changed this {noun} after you opened it. Look at it again, and redo your change."
        )


def take_turns() -> None:
    """Wait for other edits whose rule spans rows, such as that some administrator must remain."""
    Store.objects.select_for_update().filter(id=SITE_STORE).first()


def change(row: Model, actor: Actor, action: str, values: dict[str, Any], store_id: int = SITE_STORE) -> bool:
    """Save and audit those of `values` that differ, and say whether any did."""
    if new := {name: value for name, value in values.items() if getattr(row, name) != value}:
        type(row)._default_manager.filter(pk=row.pk).update(**new)
        old = {name: getattr(row, name) for name in new}
        audit.record(actor, action, row, store_id=store_id, old=old, new=new)
    return bool(new)
