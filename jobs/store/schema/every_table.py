"""Triggers that all tables have: OPTCOUNTER, hand-picked keys, and what a delete takes with it."""

from collections.abc import Iterator

from django.apps import apps
from django.db.models import AutoField

from jobs.models.base import Table
from jobs.store.schema.triggers import Trigger

# What goes with a deleted row. A key that comes free, as with MAX(key)+1, must inherit nothing.
_CASCADES = {
    "schconfig": [
        *(
            f"DELETE FROM {table} WHERE {column} = OLD.sccjobrefnum"
            for table, column in (
                ("schactive", "scsjobnbr"),
                ("schstatus", "scsjobnbr"),
                ("schbrdcst", "jobrefnum"),
                ("schorders", "job_rn"),
                ("schhealth", "job_id"),
                ("schdependency", "job_id"),
                ("schdependency", "upstream_id"),
            )
        ),
        "UPDATE schaudit SET job_id = NULL WHERE job_id = OLD.sccjobrefnum",
        "UPDATE schnotification SET job_id = NULL WHERE job_id = OLD.sccjobrefnum",
        "UPDATE schconfig SET sccparent = NULL WHERE sccparent = OLD.sccjobrefnum",
    ],
    "schstatus": [
        "DELETE FROM scherrorlog WHERE scsinstrefnum = OLD.scsinstrefnum",
        "DELETE FROM schoutput WHERE run_id = OLD.scsinstrefnum",
    ],
    "schbrdcst": ["DELETE FROM schbrdcstoutput WHERE run_id = OLD.id"],
    "schcmd": ["DELETE FROM chkarrang WHERE schcmd_id = OLD.schcmd_id"],
    "chkcmd": ["DELETE FROM chkarrang WHERE chkcmd_id = OLD.chkcmd_id"],
    "storeent": [
        f"DELETE FROM {table} WHERE storeent_id = OLD.storeent_id"
        for table in ("schgrant", "schcmd", "chkcmd")
    ],
    "member": [f"DELETE FROM {table} WHERE member_id = OLD.member_id" for table in ("schgrant", "schtoken")],
}

# Tables that users insert into, with a test that spares the scheduler's own rows the trigger.
_HAND_KEYED = {
    "schconfig": "NEW.sccbyhand",
    "schactive": "NEW.scsanchor IS NULL",
    "schstatus": "NEW.scsnode IS NULL",
    **dict.fromkeys(("schcmd", "chkcmd", "chkarrang", "storeent", "member", "schbrdcst"), ""),
    **dict.fromkeys(("schpool", "schcalendar", "schdependency", "schgrant"), ""),
}


def triggers(vendor: str) -> Iterator[Trigger]:
    for model in apps.get_app_config("jobs").get_models():
        if issubclass(model, Table):
            table, key = model._meta.db_table, str(model._meta.pk.column)
            raised = (
                f"UPDATE {table} SET optcounter = coalesce(OLD.optcounter, 0) + 1 WHERE {key} = NEW.{key}"
            )
            not_raised = "coalesce(NEW.optcounter, 0) <= coalesce(OLD.optcounter, 0)"
            yield Trigger("count", table, "AFTER UPDATE", (raised,), not_raised, by_hand=False)
            if table in _CASCADES:
                yield Trigger("cascade", table, "AFTER DELETE", tuple(_CASCADES[table]), by_hand=False)
            if vendor == "postgresql" and table in _HAND_KEYED and isinstance(model._meta.pk, AutoField):
                yield Trigger(
                    "a_key",
                    table,
                    "BEFORE INSERT",
                    (_keep_sequence_ahead(table, key),),
                    _HAND_KEYED[table],
                    False,
                )


def _keep_sequence_ahead(table: str, key: str) -> str:
    """Fill a NULL key, and move the sequence past a chosen one. SQLite's AUTOINCREMENT does both itself."""
    # An insert into SCHACTIVE always succeeds, though a transaction still open may have drawn its MAX+1.
    drawn = f" OR NEW.{key} BETWEEN 1 AND pg_sequence_last_value(keys)"
    return f"""
        DECLARE keys regclass := pg_get_serial_sequence('{table}', '{key}');
        BEGIN
            IF NEW.{key} IS NULL{drawn if table == "schactive" else ""} THEN
                NEW.{key} := nextval(keys);
            ELSIF NEW.{key} > coalesce(pg_sequence_last_value(keys), 0) + 10000 THEN
                PERFORM setval(keys, NEW.{key});
            ELSIF NEW.{key} > coalesce(pg_sequence_last_value(keys), 0) THEN
                -- Stepping, unlike setval, cannot undo what others draw meanwhile.
                WHILE nextval(keys) < NEW.{key} LOOP END LOOP;
            END IF;
        END"""
