"""The scheduler's own transactions. Triggers treat any other write as hand-written SQL."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import UTC, datetime
from enum import StrEnum

from django.db import OperationalError, connection, transaction
from psycopg.errors import DeadlockDetected

from jobs.domain.errors import Refused
from jobs.reports.clock import database_now

CHANNEL = "scheduler"


class Wake(StrEnum):
    """What nodes should look at. A notification only saves them waiting for their next poll."""

    RUNS = "runs"
    ORDERS = "orders"  # Everything else: kills, pools, broadcasts, hand-written SQL, mail.


class Collided(Refused, OperationalError):
    """A deadlock. A user is told to try again, and a node sees contention as usual."""


# The SQL that marks a transaction as ours, takes the mark away, and tests for its absence.
MARK = {
    "postgresql": "set_config('scheduler.own', 'on', true)",
    "sqlite": "INSERT INTO schownwrite VALUES (1)",
}
UNMARK = {"postgresql": "set_config('scheduler.own', '', true)", "sqlite": "DELETE FROM schownwrite"}
BY_HAND = {
    "postgresql": "current_setting('scheduler.own', true) IS DISTINCT FROM 'on'",
    "sqlite": "NOT EXISTS (SELECT 1 FROM schownwrite)",
}

# A node neither waits behind someone's open transaction nor, if it freezes, keeps others waiting.
LOCK_TIMEOUT = "50ms"
_IMPATIENCE = (
    f"set_config('lock_timeout', '{LOCK_TIMEOUT}', true), "
    "set_config('idle_in_transaction_session_timeout', '5s', true)"
)


@contextmanager
def writing(wake: Wake | None = None, *, impatient: bool = False) -> Iterator[datetime]:
    """A transaction, or a savepoint in the caller's, that yields the database's time."""
    database = transaction.get_connection()
    if getattr(database, "scheduler_is_writing", False):
        with transaction.atomic():
            if wake:
                wake_nodes(wake)
            yield database_now()
        return
    joins_callers = database.in_atomic_block or not database.get_autocommit()
    database.scheduler_is_writing = True
    try:
        with transaction.atomic(), database.cursor() as cursor:
            if database.vendor == "sqlite":
                cursor.execute(MARK["sqlite"])
                yield datetime.now(UTC)
                cursor.execute(UNMARK["sqlite"])
            else:
                extras = [MARK["postgresql"], wake and notify_sql(wake), impatient and _IMPATIENCE]
                cursor.execute(f"SELECT clock_timestamp(), {', '.join(filter(None, extras))}")  # type: ignore[arg-type]
                yield cursor.fetchone()[0]
                if joins_callers:
                    cursor.execute(f"SELECT {UNMARK['postgresql']}")
    except OperationalError as error:
        if isinstance(error.__cause__, DeadlockDetected):
            message = "Someone else changed the same rows at that moment, so nothing was saved. Try again."
            raise Collided(message) from error.__cause__
        raise
    finally:
        database.scheduler_is_writing = False


def reading() -> AbstractContextManager[object]:
    """Makes several reads count as one transaction. On SQLite a transaction would take the write lock."""
    return nullcontext() if connection.vendor == "sqlite" else transaction.atomic()


def notify_sql(wake: Wake) -> str:
    return f"pg_notify('{CHANNEL}', '{wake}')"


def wake_nodes(wake: Wake) -> None:
    """Takes effect when the transaction commits. On SQLite, nodes notice the commit itself."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT {notify_sql(wake)}")
