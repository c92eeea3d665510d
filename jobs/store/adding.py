"""Storing new jobs with their first runs and audit entries.

On PostgreSQL that is one call, so that `schedule()` costs a single round trip and needs no transaction.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import Model

from jobs.models import AuditEntry, Job, NextRun
from jobs.store.cycle.protocol import WAITING_FIELDS
from jobs.store.functions import PINNED_PLANS, Function
from jobs.store.plans import IDLE
from jobs.store.rows import batches, column_list, columns, insert_rows, record_type, to_json
from jobs.store.transactions import CHANNEL, MARK, Wake, writing


class NewJob(NamedTuple):
    """Values by field name, all without the job's id."""

    job: dict[str, Any]
    next_run: dict[str, Any] | None
    entry: dict[str, Any]


_FIELDS: dict[type[Model], list[str]] = {
    Job: [name for name in columns(Job) if name not in ("id", "version")],
    NextRun: [name for name in WAITING_FIELDS if name not in IDLE],
    AuditEntry: [name for name in columns(AuditEntry) if name not in ("id", "version", "at", "job_id")],
}


def add_jobs(new: Sequence[NewJob], wake: Wake) -> list[int]:
    """Returns their ids, in order."""
    if connection.vendor == "sqlite":
        with writing():
            ids = insert_rows(Job, [each.job for each in new])
            pairs = list(zip(ids, new, strict=True))
            insert_rows(NextRun, [each.next_run | {"job_id": key} for key, each in pairs if each.next_run])
            insert_rows(AuditEntry, [each.entry | {"job_id": key} for key, each in pairs])
            return ids
    ids = []
    with connection.cursor() as cursor:
        for batch in batches(new):
            given = [
                (
                    each.job,
                    each.next_run and {name: each.next_run[name] for name in _FIELDS[NextRun]},
                    each.entry,
                )
                for each in batch
            ]
            cursor.execute(f"SELECT {add.name}(%s, %s)", [to_json(given), _payload(wake, batch)])
            ids += cursor.fetchone()[0]
    return ids


def _payload(wake: Wake, new: Sequence[NewJob]) -> str:
    """One new run is named in the notification, so that nodes can take it without looking around first."""
    run = new[0].next_run
    if wake == Wake.RUNS and len(new) == 1 and run and run["route"]:
        return to_json([run["route"], run["priority"], run["start"]])
    return wake.value


@Function
def add() -> str:
    return f"""(p_jobs jsonb, p_payload text) RETURNS bigint[] {PINNED_PLANS} AS $$
        DECLARE
            v_mark text := coalesce(current_setting('scheduler.own', true), '');
            v_ignored text := {MARK["postgresql"]};
            v_ids bigint[];
        BEGIN
            WITH given AS MATERIALIZED (
                SELECT nextval('schconfig_sccjobrefnum_seq') AS job_id, parts
                FROM jsonb_array_elements(p_jobs) AS parts),
            jobs AS ({_insert(Job, "id", 0)}),
            runs AS ({_insert(NextRun, "job_id", 1)}),
            entries AS ({_insert(AuditEntry, "job_id", 2)})
            SELECT array_agg(job_id) INTO v_ids FROM given;
            PERFORM set_config('scheduler.own', v_mark, true), pg_notify('{CHANNEL}', p_payload);
            RETURN v_ids;
        END $$"""


def _insert(model: type[Model], key: str, part: int) -> str:
    names = _FIELDS[model]
    defaults = {field.attname: field.default for field in model._meta.concrete_fields if field.has_default()}
    values = [
        f'coalesce(r."{name}", {defaults[name]!r})' if name in defaults else f'r."{name}"' for name in names
    ]
    return f"""
        INSERT INTO {model._meta.db_table} ({column_list(model, [key, *names])})
        SELECT given.job_id, {", ".join(values)}
        FROM given, jsonb_to_record(nullif(parts -> {part}, 'null')) AS r({record_type(model, names)})
        WHERE parts -> {part} <> 'null'"""
