"""Keyset paging: a page costs the same however deep it is, and nothing is counted."""

import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import F, Q, QuerySet

from jobs.domain.errors import Invalid

PAGE_SIZE = 50
Position = tuple[Any, int]  # A row's sort key and primary key.


@dataclass
class Page:
    """`next` and `previous` are cursors, or None at that end."""

    rows: list[Any]
    next: str | None = None
    previous: str | None = None

    def __iter__(self) -> Iterator[Any]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)


Pager = Callable[[QuerySet[Any], str, str | None, int], Page]


def page_of(
    rows: QuerySet[Any], order: str = "-pk", cursor: str | None = None, size: int = PAGE_SIZE
) -> Page:
    """A page of model rows by one field or annotation, then by key. Rows where it is NULL come last."""
    try:
        backward, position = decode_cursor(cursor) if cursor else (False, None)
        found = _rows_beyond(rows, order, position, backward, size + 1)
    except (ValueError, TypeError, OverflowError, ValidationError):
        if not cursor:
            raise
        raise Invalid({"cursor": "That is not a page of this list. Start again from the first."}) from None
    more, found = len(found) > size, found[:size]
    if backward and not more:
        return page_of(rows, order, None, size)
    if backward:
        found.reverse()
    return Page(
        found,
        next=_encode(False, found[-1]) if more else None,
        previous=_encode(True, found[0]) if position and found else None,
    )


def pages_of(
    rows: QuerySet[Any], order: str = "-pk", size: int = 1000, pager: Pager = page_of
) -> Iterator[Page]:
    """Every page in turn, in level memory and with no transaction held open."""
    page = pager(rows, order, None, size)
    yield page
    while page.next:
        page = pager(rows, order, page.next, size)
        yield page


def _rows_beyond(
    rows: QuerySet[Any], order: str, position: Position | None, backward: bool, count: int
) -> list[Any]:
    field = order.removeprefix("-")
    sign, beyond = ("-", "lt") if order.startswith("-") != backward else ("", "gt")
    rows = rows.annotate(sort_key=F(field))
    key, pk = position or (None, None)
    past_pk = Q(**{f"pk__{beyond}": pk}) if position else Q()
    if field in ("pk", "id"):
        return list(rows.filter(past_pk).order_by(f"{sign}pk")[:count])

    # NULLs are a query of their own, as no index serves NULLS LAST in both directions.
    keyed = rows.filter(**{f"{field}__isnull": False}).order_by(sign + field, f"{sign}pk")
    blank = rows.filter(**{f"{field}__isnull": True}).order_by(f"{sign}pk")
    if position is None:
        parts = [keyed, blank]
    elif key is None:
        parts = [blank.filter(past_pk), keyed] if backward else [blank.filter(past_pk)]
    else:
        keyed = keyed.filter(Q(**{f"{field}__{beyond}": key}) | past_pk, **{f"{field}__{beyond}e": key})
        parts = [keyed] if backward else [keyed, blank]
    found: list[Any] = []
    for part in parts:
        found += part[: count - len(found)]
    return found


def _encode(backward: bool, row: Any) -> str:
    return urlsafe_b64encode(json.dumps([backward, row.sort_key, row.pk], default=str).encode()).decode()


def decode_cursor(cursor: str) -> tuple[bool, Position]:
    backward, key, pk = json.loads(urlsafe_b64decode(cursor[:4000]))
    if "\0" in str(key):
        raise ValueError(key)
    return bool(backward), (key, int(pk))
