"""The cycle on SQLite: the same steps, as plain statements under the one write lock."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db import connection
from django.db.models import BooleanField, DateTimeField, Model

from jobs.models import Job, NextRun
from jobs.store.cycle.protocol import (
    RESULT_FIELDS,
    WAITING_FIELDS,
    Contended,
    Fenced,
    Head,
    Step,
    Taker,
    Want,
    claim_from,
)
from jobs.store.cycle.statements import COPIED_TO_HISTORY, survey_sql, take_sql
from jobs.store.facts import CLAIMED_FIELDS, Claim, JobFacts
from jobs.store.rows import columns, sqlite_value, to_json
from jobs.store.transactions import MARK, UNMARK, Wake

_KNOWS_COMMAND = (
    "scscommand IN (SELECT value FROM json_each((SELECT commands FROM schnode WHERE id = :node)))"
)
_STILL_OURS = "scsinstrefnum = :id AND optcounter = :version"
_END_JOB = """UPDATE schconfig SET sccactive = 'C', optcounter = coalesce(optcounter, 0) + 1
              WHERE sccjobrefnum = (SELECT scsjobnbr FROM schactive WHERE scsinstrefnum = :id)"""
_REMOVE = f"DELETE FROM schactive WHERE {_STILL_OURS}"
_ASSIGN_WAITING = ", ".join(f"{columns(NextRun)[name]} = :{name}" for name in WAITING_FIELDS)
_ADVANCE = f"UPDATE schactive SET {_ASSIGN_WAITING}, optcounter = optcounter + 1 WHERE {_STILL_OURS}"
_SAVE = """
    UPDATE schstatus SET scsreason = :reason, scsreturn = :value, scsreturntext = :text,
        scsend = max(:ended, scsactlstart), optcounter = optcounter + 1,
        scscpu = coalesce(:cpu, scscpu), scsmemory = coalesce(:memory, scsmemory),
        scsstate = iif(:reason IS NULL, 'C', 'CF'), scsresult = iif(:reason IS NULL, 'S', 'F')
    WHERE scsinstrefnum = :run"""
_PICK = f"""
    SELECT +scsprefstart, scsinstrefnum, coalesce(scsfreshuntil > max(:now, scsprefstart), TRUE)
    FROM schactive INDEXED BY schactive_claimable
    WHERE scsroute = :route AND scspriority = :priority AND scsprefstart <= :horizon AND {_KNOWS_COMMAND}
    ORDER BY scsprefstart, scsinstrefnum LIMIT :most"""
_TAKING = take_sql(":now", ":run", ":run IS NOT NULL")
_TAKE = f"""UPDATE schactive AS a SET scsnode = :node, scsticket = :ticket, scsqueue = :queue, {_TAKING}
            WHERE scsinstrefnum = :id"""
_START = f"""
    UPDATE schactive AS a SET scsdue = :due, scsprefstart = :start, scsupcoming = :upcoming, {_TAKING}
    WHERE {_STILL_OURS}"""
_TAKEN = """FROM json_each(?) AS ids CROSS JOIN schactive a ON scsinstrefnum = ids.value
            CROSS JOIN schconfig j ON sccjobrefnum = scsjobnbr"""
_BEGIN_RUNS = f"""INSERT INTO schstatus (scsinstrefnum, scsstore, {COPIED_TO_HISTORY})
                  SELECT scsrun, storeent_id, {COPIED_TO_HISTORY} {_TAKEN} WHERE scsrun IS NOT NULL"""
_RETURNED: list[tuple[str, type[Model], str]] = [
    *(("a", NextRun, name) for name in CLAIMED_FIELDS),
    *(("j", Job, name) for name in JobFacts._fields),
]
_KINDS = [type(model._meta.get_field(name)) for _, model, name in _RETURNED]
_TIMES = [index for index, kind in enumerate(_KINDS) if kind is DateTimeField]
_FLAGS = [index for index, kind in enumerate(_KINDS) if kind is BooleanField]
# The unary plus hides each column's declared type from Django's converters, which are slow.
_CLAIMS = (
    f"SELECT {', '.join(f'+{alias}.{columns(model)[name]}' for alias, model, name in _RETURNED)} {_TAKEN}"
)
_SURVEY = survey_sql("SELECT value AS route FROM json_each(:routes)", _KNOWS_COMMAND)
_NO_RESULT = dict.fromkeys(RESULT_FIELDS)


def _time(stored: str | datetime) -> datetime:
    moment = datetime.fromisoformat(stored) if isinstance(stored, str) else stored
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _adapted(values: dict[str, Any]) -> dict[str, Any]:
    return {name: sqlite_value(value) if type(value) is datetime else value for name, value in values.items()}


class SqliteEngine:
    def __init__(self) -> None:
        self._database: sqlite3.Connection = connection.connection
        self._errors = connection.wrap_database_errors
        self._data_version = 0

    def cycle(self, step: Step, taker: Taker | None) -> list[Claim]:
        with self._errors, self._transaction():
            alive = "SELECT 1 FROM schnode WHERE id = ? AND epoch = ? AND ended IS NULL"
            if taker and not self._database.execute(alive, taker[:2]).fetchone():
                raise Fenced
            self._settle(step)
            return self._take(step, taker) if taker and (step.starts or step.wants) else []

    def survey(self, node_id: int, routes: Sequence[str]) -> tuple[datetime, list[Head]]:
        with self._errors:
            rows = self._database.execute(_SURVEY, {"node": node_id, "routes": to_json(routes)}).fetchall()
        return datetime.now(UTC), [
            Head(route, priority, _time(start)) for route, priority, start in rows if start
        ]

    def listen(self, await_answer: Callable[[], object]) -> None:
        # A job may hold the write lock, and the node must stay free to read its output and to time it out.
        self._database.execute("PRAGMA busy_timeout = 250")

    def news(self, *, read: bool) -> set[Wake | Head]:
        if not read:
            return set()
        with self._errors:  # The number moves whenever another connection commits.
            known, (self._data_version,) = (
                self._data_version,
                self._database.execute("PRAGMA data_version").fetchone(),
            )
        return set() if known == self._data_version else {Wake.ORDERS}

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        if self._database.in_transaction:  # The caller's `writing`.
            yield
            return
        self._database.execute("BEGIN IMMEDIATE")
        try:
            self._database.execute(MARK["sqlite"])
            yield
            self._database.execute(UNMARK["sqlite"])
            self._database.execute("COMMIT")
        finally:
            self._database.rollback()

    def _change_all(self, statement: str, rows: list[dict[str, Any]]) -> None:
        if rows and self._database.executemany(statement, rows).rowcount != len(rows):
            raise Contended

    def _settle(self, step: Step) -> None:
        self._database.executemany(_END_JOB, [row for row in step.removals if row["ends_job"]])
        self._change_all(_REMOVE, step.removals)
        self._change_all(_ADVANCE, [_adapted(row | row["next"]) for row in step.advances])
        ran = [row for row in (*step.removals, *step.advances) if row["run"] is not None]
        self._database.executemany(
            _SAVE, [_NO_RESULT | row | {"ended": sqlite_value(row["ended"])} for row in ran]
        )

    def _take(self, step: Step, taker: Taker) -> list[Claim]:
        now = datetime.now(UTC)
        common = {"node": taker.node_id, "ticket": taker.ticket, "now": sqlite_value(now)}
        last = self._database.execute(
            "SELECT max(seq) FROM sqlite_sequence WHERE name = 'schstatus'"
        ).fetchone()[0]
        run_ids = iter(range(max(last or 0, 0) + 1, 2**63 - 1))
        starts = [_adapted(row) | common | {"run": next(run_ids)} for row in step.starts]
        self._change_all(_START, starts)
        picked = self._pick(
            step.wants, common | {"horizon": sqlite_value(now + timedelta(seconds=taker.lead))}
        )
        takes = [
            common | {"id": key, "queue": queue, "run": next(run_ids) if fresh else None}
            for queue, key, fresh in picked
        ]
        self._change_all(_TAKE, takes)
        ids = [to_json([row["id"] for row in starts + takes])]
        self._database.execute(_BEGIN_RUNS, ids)
        return [claim_from(_converted(list(row))) for row in self._database.execute(_CLAIMS, ids)]

    def _pick(self, wants: list[Want], common: dict[str, Any]) -> list[tuple[str, int, bool]]:
        found: dict[tuple[str, int], list[Any]] = defaultdict(list)
        for want in wants:
            found[want["queue"], want["most"]] += self._database.execute(_PICK, {**common, **want}).fetchall()
        return [
            (queue, key, fresh)
            for (queue, most), rows in found.items()
            for _, key, fresh in sorted(rows)[:most]
        ]


def _converted(values: list[Any]) -> list[Any]:
    for index in _TIMES:
        if values[index] is not None:
            values[index] = _time(values[index])
    for index in _FLAGS:
        values[index] = bool(values[index])
    return values
