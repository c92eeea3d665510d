"""Migrating under a lock, and refusing a database that is not ready."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.db import DatabaseError, InterfaceError, OperationalError, connection, connections
from django.db.migrations.recorder import MigrationRecorder

from jobs import migrations
from jobs.domain.errors import Refused
from jobs.store.schema.install import is_installed

_LOCK_KEY = 0x5C4ED01E


@contextmanager
def migration_lock() -> Iterator[None]:
    """Lets one process at a time migrate. Creates a missing SQLite file, readable by its owner alone."""
    if connection.vendor == "sqlite":
        if connection.is_in_memory_db():  # type: ignore[attr-defined]
            yield
            return
        path = Path(connection.settings_dict["NAME"])
        try:
            lock = open(f"{path}.migrating", "w", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
        except OSError as error:
            raise Refused(f"Cannot create the database {path}: {error.strerror}.") from None
        with lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not path.exists():
                path.touch(mode=0o600)
            yield
        return
    require_reachable()
    # A transaction's lock on a connection of its own also works through PgBouncer.
    holder = connections.create_connection("default")
    try:
        holder.set_autocommit(False)
        with holder.cursor() as cursor:
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            # A waiting statement would hold a snapshot, for which CREATE INDEX CONCURRENTLY waits in turn.
            while cursor.execute(f"SELECT 1 WHERE NOT pg_try_advisory_xact_lock({_LOCK_KEY})").fetchone():
                time.sleep(0.1)
        yield
    finally:
        holder.close()


def require_reachable() -> None:
    name = connection.settings_dict["NAME"]
    if connection.vendor == "sqlite" and not (connection.is_in_memory_db() or Path(name).exists()):  # type: ignore[attr-defined]
        raise Refused(f"There is no database at {name}. Create it with: manage.py migrate")
    try:
        connection.ensure_connection()
    except DatabaseError as error:
        cause = str(error).strip().splitlines()[0].removeprefix("connection failed: ")
        raise Refused(
            f"Cannot reach the database {name}: {cause}. Check DATABASE_URL and the server."
        ) from None


@contextmanager
def refusing_on_database_errors() -> Iterator[None]:
    """For start-up, where a database that goes away deserves one line and no traceback."""
    try:
        yield
    except (InterfaceError, OperationalError) as error:
        raise Refused(f"The database failed during start-up: {' '.join(str(error).split())}") from None


def require_unicode() -> None:
    """One job that printed a character which the database cannot store would hold up every other result."""
    require_reachable()
    if connection.vendor == "postgresql":
        encoding = connection.connection.info.parameter_status("server_encoding")
        if encoding != "UTF8":
            raise Refused(
                f"The database's encoding is {encoding}, and jobs may print any character. "
                "Use a database made with: createdb --encoding=UTF8 --template=template0"
            )


def require_current_schema() -> None:
    require_reachable()
    known = {path.stem for path in Path(migrations.__file__).parent.glob("[0-9]*.py")}
    applied = {name for app, name in MigrationRecorder(connection).applied_migrations() if app == "jobs"}
    if newer := sorted(applied - known):
        raise Refused(
            f"The database has the migration {newer[-1]}, from a newer release. Upgrade this machine."
        )
    if applied != known or not is_installed():
        raise Refused("The database's schema is not this release's. Run: manage.py migrate")
