import time
from datetime import UTC, datetime, timedelta

from django.db import connection

_MOST_DRIFT = 200e-6
_TRUSTED_SECONDS = 1


class Clock:
    """The database's clock, read off the monotonic one. It errs only on the slow side, so no run is early."""

    def __init__(self) -> None:
        self._offset = float("-inf")
        self.synced = 0.0

    def sync(self, asked: float, answer: datetime) -> None:
        """`answer` was read between the monotonic time `asked` and now."""
        heard, stamp = time.monotonic(), answer.timestamp()
        known = self._offset - (heard - self.synced) * _MOST_DRIFT
        has_stepped_back = known > stamp - asked
        self._offset = stamp - heard if has_stepped_back else max(known, stamp - heard)
        self.synced = heard

    def at(self, monotonic: float) -> datetime:
        return datetime.fromtimestamp(monotonic + self._offset, UTC)

    def now(self) -> datetime:
        return self.at(time.monotonic())

    def monotonic(self, moment: datetime) -> float:
        return moment.timestamp() - self._offset


_shared = Clock()


def database_now() -> datetime:
    """The one clock that decides. SQLite runs in this process, so its clock is this machine's."""
    if connection.vendor == "sqlite":
        return datetime.now(UTC)
    with connection.cursor() as cursor:
        cursor.execute("SELECT clock_timestamp()")
        now: datetime = cursor.fetchone()[0]
    return now


def about_now() -> datetime:
    """A moment before `database_now`. A burst of calls asks the database once a second."""
    if connection.vendor == "sqlite":
        return database_now()
    if (asked := time.monotonic()) - _shared.synced > _TRUSTED_SECONDS:
        _shared.sync(asked, database_now())
    return _shared.now()


def database_uptime() -> timedelta:
    if connection.vendor == "sqlite":
        return timedelta.max
    with connection.cursor() as cursor:
        cursor.execute("SELECT now() - pg_postmaster_start_time()")
        uptime: timedelta = cursor.fetchone()[0]
    return uptime
