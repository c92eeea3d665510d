"""Bulk reads and writes of plain rows, by field name. They are several times quicker than querysets."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from enum import Enum
from functools import cache
from itertools import product
from typing import Any, TypeVar

import orjson
from django.db import connection
from django.db.models import DateTimeField, Model

Values = Mapping[str, Any]
Item = TypeVar("Item")
BATCH = 500


class Lock(Enum):
    NONE = ""
    WAIT = "FOR UPDATE"
    SKIP = "FOR UPDATE SKIP LOCKED"


def batches(items: Sequence[Item], size: int = BATCH) -> Iterator[Sequence[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


@cache
def columns(model: type[Model]) -> dict[str, str]:
    return {field.attname: str(field.column) for field in model._meta.concrete_fields}


def sqlite_value(value: Any) -> Any:
    if type(value) is datetime:
        return str(value.astimezone(UTC))[:-6]  # As Django spells it: no offset.
    return to_json(value) if type(value) is dict else value


def to_json(value: object) -> str:
    return orjson.dumps(value, _plain).decode()


def _plain(value: object) -> object:
    return list(value) if isinstance(value, tuple) else str(value)


def select_rows(
    model: type[Model], fields: tuple[str, ...], by: str, keys: Collection[int], *, lock: Lock = Lock.NONE
) -> list[Any]:
    """`fields` of the rows whose `by` is among the integer `keys`, in order of `by`."""
    if not keys:
        return []
    head, tail, times = _select_sql(model, fields, by, lock)
    with connection.cursor() as cursor:
        cursor.execute(f"{head} IN ({','.join(f'{key:d}' for key in keys)}) {tail}")
        rows = cursor.fetchall()
    if times and connection.vendor == "sqlite":
        rows = [list(row) for row in rows]
        for row, index in product(rows, times):
            if row[index] and not row[index].tzinfo:
                row[index] = row[index].replace(tzinfo=UTC)
    return list(rows)


@cache
def _select_sql(
    model: type[Model], fields: tuple[str, ...], by: str, lock: Lock
) -> tuple[str, str, list[int]]:
    key = columns(model)[by]
    times = [index for index, name in enumerate(fields) if type(model._meta.get_field(name)) is DateTimeField]
    tail = f"ORDER BY {key} {'' if connection.vendor == 'sqlite' else lock.value}"
    return f"SELECT {column_list(model, fields)} FROM {model._meta.db_table} WHERE {key}", tail, times


def insert_rows(model: type[Model], rows: Sequence[Values], *, on_conflict: str = "") -> list[int]:
    """Insert, and return the new keys in order. A field that no row names gets its database default."""
    keys: list[int] = []
    for batch in batches(rows):
        named = list(dict.fromkeys(name for row in batch for name in row))
        defaults = _defaults(model)
        values = [{**defaults, **row} if len(row) < len(named) else row for row in batch]
        source, params = _as_table(model, named, values)
        with connection.cursor() as cursor:
            cursor.execute(
                f"INSERT INTO {model._meta.db_table} ({column_list(model, named)}) {source} {on_conflict} "
                f"RETURNING {model._meta.pk.column}",
                params,
            )
            keys += sorted(key for (key,) in cursor.fetchall())
    return keys


def upsert_rows(
    model: type[Model], key: Sequence[str], rows: Sequence[Values], add: Collection[str] = ()
) -> None:
    """Insert rows that all name the same fields, or update those that exist. Fields in `add` are summed."""
    if rows:
        table, column = model._meta.db_table, columns(model)
        changes = [
            f"{column[name]} = {f'{table}.{column[name]} + ' if name in add else ''}excluded.{column[name]}"
            for name in rows[0]
            if name not in key
        ]
        changes.append(f"optcounter = {table}.optcounter + 1")
        clause = f"ON CONFLICT ({column_list(model, key)}) DO UPDATE SET {', '.join(changes)}"
        insert_rows(model, rows, on_conflict=clause)


def update_rows(model: type[Model], rows: Sequence[Values]) -> None:
    """Update rows that all name their key and the same other fields, raising OPTCOUNTER."""
    if rows:
        key, column = model._meta.pk.attname, columns(model)
        named = [name for name in rows[0] if name != key]
        changes = "".join(f"{column[name]} = %s, " for name in named)
        adapt = sqlite_value if connection.vendor == "sqlite" else lambda value: value
        with connection.cursor() as cursor:
            cursor.executemany(
                f"UPDATE {model._meta.db_table} SET {changes}optcounter = coalesce(optcounter, 0) + 1 "
                f"WHERE {column[key]} = %s",
                [[adapt(row[name]) for name in (*named, key)] for row in rows],
            )


def column_list(model: type[Model], names: Sequence[str]) -> str:
    return ", ".join(columns(model)[name] for name in names)


@cache
def _defaults(model: type[Model]) -> dict[str, Any]:
    return {
        field.attname: field.default if field.has_default() else None for field in model._meta.concrete_fields
    }


@cache
def postgres_types(model: type[Model]) -> dict[str, str]:
    return {field.attname: str(field.db_type(connection)) for field in model._meta.concrete_fields}


def record_type(model: type[Model], names: Sequence[str]) -> str:
    """The column definitions with which PostgreSQL reads such rows from JSON."""
    return ", ".join(f'"{name}" {postgres_types(model)[name]}' for name in names)


def _as_table(model: type[Model], names: Sequence[str], rows: Sequence[Values]) -> tuple[str, list[Any]]:
    if connection.vendor == "sqlite":
        placeholders = ", ".join([f"({', '.join(['%s'] * len(names))})"] * len(rows))
        return f"VALUES {placeholders}", [sqlite_value(row[name]) for row in rows for name in names]
    # One JSON parameter is far quicker to send than thousands of values.
    return f"SELECT * FROM json_to_recordset(%s) AS given({record_type(model, names)})", [to_json(rows)]
