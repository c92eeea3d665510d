"""Puts triggers, the cycle function and the first rows in place after every `migrate`."""

from contextlib import suppress
from typing import Any
from zlib import crc32

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, DatabaseError, connection, transaction

from jobs.domain.states import BROADCAST_POOL, DEFAULT_POOL, SITE_MEMBER, SITE_STORE
from jobs.models import Job, Member, Pool, Site, Store, StoreCheck
from jobs.reports.job_list import SEARCHED_FIELDS
from jobs.store.adding import add
from jobs.store.cycle.postgres_functions import cycle, survey
from jobs.store.plans import ALWAYS_CHECK
from jobs.store.rows import columns
from jobs.store.schema import every_table, hand_written
from jobs.store.schema.triggers import PREFIX

# Free room on each page lets a row be updated in place, without touching its indexes.
_STORAGE = ("ALTER TABLE schconfig SET (fillfactor = 50)", "ALTER TABLE schstatus SET (fillfactor = 70)")


def before_migrate(using: str, plan: Any = (), **_: Any) -> None:
    """SQLite alters a table by rebuilding it, which fails while triggers refer to it."""
    is_ours = any(migration.app_label == "jobs" for migration, _ in plan or ())
    if is_ours and using == DEFAULT_DB_ALIAS and connection.vendor == "sqlite":
        _execute(_drop_triggers_sql())


def after_migrate(using: str, **_: Any) -> None:
    if using != DEFAULT_DB_ALIAS or Site._meta.db_table not in connection.introspection.table_names():
        return
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        _execute(["PRAGMA journal_mode = WAL"])
    with transaction.atomic():
        if not is_installed():
            _execute([*_drop_triggers_sql(), *_create_sql(), _stamp_sql()])
            if connection.vendor == "postgresql":
                _index_job_texts()
        if not Site.objects.exists():
            _add_first_rows()


def _index_job_texts() -> None:
    """Where the server lacks pg_trgm or does not allow it, a search reads every job instead."""
    texts = ", ".join(f"upper({columns(Job)[field]}) gin_trgm_ops" for field in SEARCHED_FIELDS)
    # A short pending list, since the insert that fills it has to merge it.
    index = f"schconfig_texts ON schconfig USING gin ({texts}) WITH (gin_pending_list_limit = 256)"
    with suppress(DatabaseError), transaction.atomic():
        _execute(["CREATE EXTENSION IF NOT EXISTS pg_trgm", f"CREATE INDEX IF NOT EXISTS {index}"])


def is_installed() -> bool:
    """Whether the database has exactly this release's triggers and function."""
    if connection.vendor == "sqlite":
        query = "SELECT 1 FROM sqlite_master WHERE name = %s"
    else:
        query = "SELECT 1 FROM pg_trigger WHERE tgname = %s AND tgrelid = to_regclass('schsite')"
    with connection.cursor() as cursor:
        cursor.execute(query, [_stamp_name()])
        return cursor.fetchone() is not None


def _create_sql() -> list[str]:
    vendor = connection.vendor
    triggers = [*every_table.triggers(vendor), *hand_written.triggers(vendor)]
    statements = [statement for trigger in triggers for statement in trigger.create(vendor)]
    return (
        statements
        if vendor == "sqlite"
        else [
            *statements,
            *(function.create_sql() for function in (add, cycle, survey)),
            *_STORAGE,
        ]
    )


def _stamp_name() -> str:
    return f"{PREFIX}schsite_{crc32(''.join(_create_sql()).encode()):08x}"


def _stamp_sql() -> str:
    """A trigger that never fires. Its name says which release's triggers are in place."""
    head = f"CREATE TRIGGER {_stamp_name()} AFTER UPDATE ON schsite FOR EACH ROW WHEN (FALSE)"
    if connection.vendor == "sqlite":
        return f"{head} BEGIN SELECT 1; END"
    return f"{head} EXECUTE FUNCTION {PREFIX}schsite_count()"


def _drop_triggers_sql() -> list[str]:
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute(
                "SELECT 'DROP TRIGGER ' || name FROM sqlite_master WHERE name GLOB %s", [f"{PREFIX}*"]
            )
        else:
            cursor.execute(
                "SELECT 'DROP FUNCTION ' || proname || ' CASCADE' FROM pg_proc "
                "WHERE starts_with(proname, %s) AND pronamespace = current_schema()::regnamespace",
                [PREFIX],
            )
        return [statement for (statement,) in cursor.fetchall()]


def _execute(statements: list[str]) -> None:
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)


def _add_first_rows() -> None:
    Site.objects.create(id=1, timezone=settings.TIME_ZONE)
    Store.objects.get_or_create(id=SITE_STORE, defaults={"identifier": "Site"})
    Member.objects.get_or_create(id=SITE_MEMBER)
    StoreCheck.objects.get_or_create(id=-1, defaults={"label": "Run always", "name": ALWAYS_CHECK})
    for name in (DEFAULT_POOL, BROADCAST_POOL):
        Pool.objects.get_or_create(name=name)
