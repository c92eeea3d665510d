from collections.abc import Sequence
from datetime import datetime

import psycopg
from django.db import connection

from jobs.store.cycle.postgres_function import CHANGED, FENCED, function_name
from jobs.store.cycle.protocol import Contended, Fenced, Head, Step, Taker, claim_from
from jobs.store.facts import Claim
from jobs.store.rows import to_json
from jobs.store.transactions import CHANNEL, Wake

_CONTENTION = (CHANGED, psycopg.errors.LockNotAvailable.sqlstate, psycopg.errors.DeadlockDetected.sqlstate)


def is_contention(error: BaseException) -> bool:
    return getattr(error.__cause__ or error, "sqlstate", None) in _CONTENTION


class PostgresEngine:
    def __init__(self) -> None:
        self._connection: psycopg.Connection[tuple[object, ...]] = connection.connection
        self._errors = connection.wrap_database_errors
        self._cursor = psycopg.RawCursor(self._connection)
        self._cycle = f"SELECT * FROM {function_name()}($1, $2, $3, $4, $5, $6, $7, $8)"
        self._survey = f"SELECT * FROM {function_name()}_survey($1, $2)"
        self._heard: set[Wake] = set()

    def cycle(self, step: Step, taker: Taker | None) -> list[Claim]:
        parts = [
            to_json(part) if part else None
            for part in (step.removals, step.advances, step.starts, step.wants)
        ]
        with self._errors:
            try:
                self._cursor.execute(self._cycle, (*(taker or (None, None, None, 0)), *parts), binary=True)
            except psycopg.Error as error:
                if error.sqlstate == FENCED:
                    raise Fenced from None
                if is_contention(error):
                    raise Contended from None
                raise
            return list(map(claim_from, self._cursor.fetchall()))

    def survey(self, node_id: int, routes: Sequence[str]) -> tuple[datetime, list[Head]]:
        with self._errors:
            *heads, (_, _, now) = self._cursor.execute(
                self._survey, (node_id, to_json(routes)), binary=True
            ).fetchall()
        return now, [Head(*head) for head in heads if head[2]]  # type: ignore[return-value, arg-type]

    def listen(self) -> int:
        with self._errors:
            self._connection.add_notify_handler(lambda notify: self._hear(notify.payload))
            self._connection.execute(f"LISTEN {CHANNEL}")
            return self._connection.fileno()

    def news(self, *, read: bool) -> set[Wake]:
        if read:
            with self._errors:
                self._connection.pgconn.consume_input()
                while notify := self._connection.pgconn.notifies():
                    self._hear(notify.extra.decode())
        heard, self._heard = self._heard, set()
        return heard

    def _hear(self, payload: str) -> None:
        self._heard.add(Wake.RUNS if payload == Wake.RUNS else Wake.ORDERS)
