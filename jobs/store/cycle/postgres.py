"""The cycle on PostgreSQL. It talks to libpq directly, so that the node can work while the server does."""

import json
import select
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any

import psycopg
from django.db import connection
from psycopg.adapt import Transformer
from psycopg.pq import ExecStatus, Format
from psycopg.pq.abc import PGresult

from jobs.store.cycle.contention import is_contention
from jobs.store.cycle.postgres_functions import FENCED, cycle, survey
from jobs.store.cycle.protocol import Contended, Fenced, Head, Step, Taker, claim_from
from jobs.store.facts import Claim
from jobs.store.rows import to_json
from jobs.store.transactions import CHANNEL, Wake


class Call:
    """A call of one of our functions."""

    def __init__(self, database: psycopg.Connection[Any], name: str, arity: int) -> None:
        self.name = name.encode()
        self.text = f"SELECT * FROM {name}({', '.join(f'${n + 1}' for n in range(arity))})".encode()
        self.is_prepared = False
        self._loader = Transformer(database)
        self._knows_columns = False

    def rows(self, result: PGresult) -> list[Any]:
        self._loader.set_pgresult(result, set_loaders=not self._knows_columns)
        self._knows_columns = True
        return self._loader.load_rows(0, result.ntuples, tuple)


class PostgresEngine:
    def __init__(self) -> None:
        self._database: psycopg.Connection[Any] = connection.connection
        self._wire = self._database.pgconn
        self._errors = connection.wrap_database_errors
        self._cycle = Call(self._database, cycle.name, 8)
        self._survey = Call(self._database, survey.name, 2)
        self._heard: set[Wake | Head] = set()
        self._await_answer: Callable[[], object] = lambda: self._wait(select.POLLIN)

    def cycle(self, step: Step, taker: Taker | None) -> list[Claim]:
        parts = (step.removals, step.advances, step.starts, step.wants)
        arguments = (*(taker or (None, None, None, 0)), *(to_json(part) if part else None for part in parts))
        return list(map(claim_from, self._call(self._cycle, arguments)))

    def survey(self, node_id: int, routes: Sequence[str]) -> tuple[datetime, list[Head]]:
        *heads, (_, _, now) = self._call(self._survey, (node_id, to_json(routes)))
        return now, [Head(*head) for head in heads if head[2]]

    def listen(self, await_answer: Callable[[], object]) -> int:
        with self._errors:
            self._database.prepare_threshold = None  # Or psycopg would at times deallocate ours too.
            self._database.add_notify_handler(lambda notify: self._hear(notify.payload))
            self._database.execute(f"LISTEN {CHANNEL}")
            # A pooler, which would lose prepared statements, gives its clients made-up process ids.
            if self._database.execute("SELECT pg_backend_pid()").fetchone() == (self._wire.backend_pid,):
                for call in (self._cycle, self._survey):
                    self._database.execute(b"PREPARE %b AS %b" % (call.name, call.text))
                    call.is_prepared = True
            self._await_answer = await_answer
            return self._wire.socket

    def news(self, *, read: bool) -> set[Wake | Head]:
        if read:
            with self._errors:
                self._wire.consume_input()
        while notify := self._wire.notifies():
            self._hear(notify.extra.decode())
        heard, self._heard = self._heard, set()
        return heard

    def _hear(self, payload: str) -> None:
        try:
            route, priority, start = json.loads(payload)
            self._heard.add(Head(str(route), int(priority), datetime.fromisoformat(start).astimezone(UTC)))
        except (ValueError, TypeError):
            self._heard.add(Wake.RUNS if payload == Wake.RUNS else Wake.ORDERS)

    def _call(self, call: Call, arguments: Sequence[object]) -> list[Any]:
        wire = self._wire
        values = [None if argument is None else str(argument).encode() for argument in arguments]
        with self._errors:
            if call.is_prepared:
                wire.send_query_prepared(call.name, values, result_format=Format.BINARY)
            else:
                wire.send_query_params(call.text, values, result_format=Format.BINARY)
            while wire.flush():
                self._wait(select.POLLIN | select.POLLOUT)
                wire.consume_input()
            # The rows come first. Only the end of the results says that the commit went through.
            *_, result = iter(self._next_result, None)
            if result.status == ExecStatus.TUPLES_OK:
                return call.rows(result)
            error = psycopg.errors.error_from_result(result)
            if error.sqlstate == FENCED:
                raise Fenced
            raise Contended if is_contention(error) else error

    def _next_result(self) -> PGresult | None:
        while self._wire.is_busy():
            self._await_answer()
            self._wire.consume_input()
        return self._wire.get_result()

    def _wait(self, events: int) -> None:
        waiting = select.poll()
        waiting.register(self._wire.socket, events)
        waiting.poll()
