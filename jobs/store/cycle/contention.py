from psycopg.errors import DeadlockDetected, LockNotAvailable

from jobs.store.cycle.postgres_functions import CHANGED
from jobs.store.cycle.protocol import Contended

_CONTENTION = (CHANGED, LockNotAvailable.sqlstate, DeadlockDetected.sqlstate)


def is_contention(error: BaseException) -> bool:
    """Whether a transaction was rolled back whole because of someone else's, and can be tried again."""
    cause = error.__cause__ or error
    return (
        isinstance(error, Contended)
        or getattr(cause, "sqlstate", None) in _CONTENTION
        or getattr(cause, "sqlite_errorname", "").startswith("SQLITE_BUSY")
    )
