from datetime import UTC, datetime

from django.db import connection


def database_now() -> datetime:
    """The one clock that decides. SQLite runs in this process, so its clock is this machine's."""
    if connection.vendor == "sqlite":
        return datetime.now(UTC)
    with connection.cursor() as cursor:
        cursor.execute("SELECT clock_timestamp()")
        now: datetime = cursor.fetchone()[0]
    return now
