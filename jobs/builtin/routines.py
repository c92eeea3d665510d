"""Calling a PostgreSQL function or procedure, and printing what it returns."""

import csv
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import psycopg
from psycopg import postgres
from psycopg.types.string import TextLoader

from jobs.domain.errors import RunFailed
from jobs.domain.spellings import count_of

_ROWS_AT_ONCE = 200
_NUMBERS = {postgres.types[name].oid for name in ("int2", "int4", "int8", "numeric")}
_BOOLEAN = postgres.types["bool"].oid
_CANDIDATES = """
    SELECT quote_ident(n.nspname) || '.' || quote_ident(p.proname), p.prokind = 'p',
           p.proretset OR t.typtype = 'c' AND p.proargmodes IS NULL,
           coalesce(p.proargmodes::text[], array_fill('i'::text, ARRAY[p.pronargs::int])), p.pronargdefaults,
           p.oid::regprocedure::text
    FROM parse_ident(%s) AS given
    JOIN pg_proc p ON p.proname = given[cardinality(given)]::name
    JOIN pg_namespace n ON n.oid = p.pronamespace
    JOIN pg_type t ON t.oid = p.prorettype
    WHERE CASE cardinality(given)
        WHEN 1 THEN pg_function_is_visible(p.oid) WHEN 2 THEN n.nspname = given[1] END
    ORDER BY p.pronargs, p.oid
"""


class Routine(NamedTuple):
    quoted_name: str
    is_procedure: bool
    returns_rows: bool
    modes: list[str]  # Of each parameter: in, out, both, variadic, or a column of a table.
    defaults: int
    signature: str

    def places(self, count: int) -> list[str] | None:
        """What stands between the brackets for `count` arguments, or None if it cannot take that many."""
        waiting, places = [f"${number}" for number in range(count, 0, -1)], []
        modes = [mode for mode in self.modes if self.is_procedure or mode not in "ot"]
        for position, mode in enumerate(modes):
            if mode == "o":
                places.append("NULL")
            elif waiting:
                places += [waiting.pop() for _ in range(len(waiting) if mode == "v" else 1)]
            elif position >= len(modes) - self.defaults:
                break
            elif mode == "b" and self.is_procedure:
                places.append("NULL")  # An INOUT that only carries the result.
            else:
                return None
        return None if waiting else places


class Call:
    def __init__(
        self, connection: psycopg.Connection[Any], name: str, arguments: Sequence[str | None]
    ) -> None:
        self._connection, self._arguments = connection, arguments
        candidates = [Routine(*row) for row in connection.execute(_CANDIDATES, [name])]
        if not candidates:
            raise RunFailed(f"There is no function or procedure {name}.")
        for self._routine in candidates:
            if (places := self._routine.places(len(arguments))) is not None:
                break
        else:
            known = ", ".join(candidate.signature for candidate in candidates)
            raise RunFailed(
                f"{name} does not take {count_of(len(arguments), 'argument')}. There is: {known}."
            )
        # The server chooses among overloads, and gives each argument its type.
        verb = "CALL" if self._routine.is_procedure else "SELECT * FROM"
        self.statement = f"{verb} {self._routine.quoted_name}({', '.join(places)})"

    def run(self) -> Any:
        """Returns the routine's result or first OUT value."""
        with psycopg.RawCursor(self._connection) as cursor:
            # As the server spells them: Python has no date for `infinity`.
            for known in postgres.types:
                for oid in (known.oid, known.array_oid):
                    cursor.adapters.register_loader(oid, TextLoader)
            if self._routine.returns_rows:
                _print_rows(
                    cursor, cursor.stream(self.statement.encode(), self._arguments, size=_ROWS_AT_ONCE)
                )
                return None
            cursor.execute(self.statement.encode(), self._arguments)
            if not cursor.description or not (row := cursor.fetchone()):
                return None
            if len(row) > 1:
                _print_rows(cursor, [row])
            return _as_result(row[0], cursor.description[0].type_code)


def _print_rows(cursor: psycopg.Cursor[Any], rows: Iterable[Sequence[Any]]) -> None:
    writer, count = csv.writer(sys.stdout, delimiter="\t", lineterminator="\n"), 0
    for count, row in enumerate(rows, 1):
        if count == 1:
            writer.writerow(column.name for column in cursor.description or ())
        writer.writerow(row)
    print(f"({count_of(count, 'row')})")


def _as_result(text: str | None, type_code: int) -> Any:
    if text and type_code in _NUMBERS and re.fullmatch(r"-?\d{1,19}(\.0+)?", text):
        return int(text.partition(".")[0])
    return text == "t" if text and type_code == _BOOLEAN else text or None
