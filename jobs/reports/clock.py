from datetime import UTC, datetime, timedelta

from django.db import connection


def database_now() -> datetime:
    """The one clock that decides. SQLite runs in this process, so its clock is this machine's."""
    if connection.vendor == "sqlite":
        return datetime.now(UTC)
    with connection.cursor() as cursor:
        cursor.execute("SELECT clock_timestamp()")
        now: datetime = cursor.fetchone()[0]
    return now


def database_uptime() -> timedelta:
    if connection.vendor == "sqlite":
        return timedelta.max
    with connection.cursor() as cursor:
        cursor.execute("SELECT now() - pg_postmaster_start_time()")
        uptime: timedelta = cursor.fetchone()[0]
    return uptime
