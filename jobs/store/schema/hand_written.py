"""Triggers that make hand-written SQL safe. They hold no scheduling rule: they queue jobs for the planner."""

from collections.abc import Iterator

from django.db.models import Model

from jobs.models import Calendar, Job, Member, NextRun, Pool, Run, Site, Store, StoreCheck, StoreCommand
from jobs.store.cycle.statements import COPIED_TO_HISTORY, RUN_IDS
from jobs.store.schema.triggers import Refuse, SkipRow, Trigger
from jobs.store.schema.values import editable_fields, readable_values, respell_times, value_checks

_AS_GIVEN = "scsranked = scspriority NOT IN (0, 5), scsmoved = TRUE"
# What a DELETE would have done. After RESTART IDENTITY, the ids that are still referred to must not return.
_AFTER_EMPTYING_HISTORY = (
    f"""INSERT INTO schstatus (scsinstrefnum, scsstore, {COPIED_TO_HISTORY})
        SELECT scsrun, storeent_id, {COPIED_TO_HISTORY}
        FROM schactive JOIN schconfig ON sccjobrefnum = scsjobnbr WHERE scsrun IS NOT NULL""",
    "DELETE FROM scherrorlog",
    "DELETE FROM schoutput WHERE run_id NOT IN (SELECT scsinstrefnum FROM schstatus)",
    f"""PERFORM setval('{RUN_IDS}', used) FROM greatest(
            (SELECT max(scsinstrefnum) FROM schstatus), (SELECT max(tallied_run) FROM schsite)) AS used
        WHERE used > coalesce(pg_sequence_last_value('{RUN_IDS}'), 0)""",
)


def triggers(vendor: str) -> Iterator[Trigger]:
    yield from _job_triggers(vendor)
    yield from _next_run_triggers(vendor)
    yield from _history_triggers(vendor)
    yield from _surroundings_triggers()
    yield from _guards(vendor)


def _job_triggers(vendor: str) -> Iterator[Trigger]:
    checks = readable_values(Job, vendor)
    this = _replan("sccjobrefnum = NEW.sccjobrefnum")
    yield Trigger(
        "added", "schconfig", "AFTER INSERT", (*checks, *this, _audit("create", None, "NEW", vendor))
    )
    same_key = Refuse(
        "NEW.sccjobrefnum <> OLD.sccjobrefnum", "SCCJOBREFNUM cannot change: history refers to it."
    )
    steps = (same_key, *checks, *this, _audit("change", "OLD", "NEW", vendor))
    yield Trigger("changed", "schconfig", "AFTER UPDATE", steps, _any_differs(Job, vendor))
    yield Trigger("removed", "schconfig", "AFTER DELETE", (_audit("remove", "OLD", None, vendor),))


def _next_run_triggers(vendor: str) -> Iterator[Trigger]:
    checks = value_checks(NextRun, vendor)
    this_job = _replan("sccjobrefnum = NEW.scsjobnbr")
    # WCS users insert this row after the job's. It counts only while the job, also theirs, has never started.
    replaces = """EXISTS (SELECT 1 FROM schconfig WHERE sccjobrefnum = NEW.scsjobnbr AND sccbyhand
                          AND upper(trim(sccactive)) NOT IN ('C', 'D'))
                  AND NOT EXISTS (SELECT 1 FROM schstatus WHERE scsjobnbr = NEW.scsjobnbr)"""
    is_planned = "EXISTS (SELECT 1 FROM schactive WHERE scsjobnbr = NEW.scsjobnbr)"
    key_is_taken = "EXISTS (SELECT 1 FROM schactive WHERE scsinstrefnum = NEW.scsinstrefnum)"
    steps: list[str | Refuse | SkipRow] = [
        *checks,
        f"DELETE FROM schactive WHERE scsjobnbr = NEW.scsjobnbr AND scsnode IS NULL AND {replaces}",
        f"""INSERT INTO schactive (scsjobnbr, scsprefstart, scsstate, scspriority)
            SELECT NEW.scsjobnbr, NEW.scsprefstart, NEW.scsstate, NEW.scspriority
            WHERE {key_is_taken} AND NOT {is_planned} AND {replaces}""",
        f"UPDATE schactive SET {_AS_GIVEN} WHERE scsjobnbr = NEW.scsjobnbr AND scsanchor IS NULL",
        *this_job,
        SkipRow(f"{is_planned} OR NOT ({replaces})"),
    ]
    if vendor == "postgresql":  # Take turns with a node that is planning the job or taking its run.
        steps.insert(0, "PERFORM FROM schactive WHERE scsjobnbr = NEW.scsjobnbr FOR UPDATE")
        steps.insert(0, "PERFORM FROM schconfig WHERE sccjobrefnum = NEW.scsjobnbr FOR UPDATE")
    yield Trigger("second_row", "schactive", "BEFORE INSERT", tuple(steps), "NEW.scsanchor IS NULL")
    ranked = f"UPDATE schactive SET {_AS_GIVEN} WHERE scsjobnbr = NEW.scsjobnbr"
    yield Trigger(
        "added",
        "schactive",
        "AFTER INSERT",
        (ranked, *respell_times(NextRun, vendor)),
        "NEW.scsanchor IS NULL",
    )

    waiting = "scsinstrefnum = NEW.scsinstrefnum AND scsnode IS NULL"
    edited: tuple[str | Refuse, ...] = (
        Refuse("NEW.scsjobnbr <> OLD.scsjobnbr", "SCSJOBNBR cannot change: each job has its own row."),
        *checks,
        f"""UPDATE schactive SET scsmoved = scsmoved OR NEW.scsprefstart <> OLD.scsprefstart,
                                 scsranked = scsranked OR NEW.scspriority <> OLD.scspriority
            WHERE {waiting}""",
        """UPDATE schactive SET scsinstrefnum = OLD.scsinstrefnum, scsstate = OLD.scsstate,
                  scsqueue = OLD.scsqueue, scsprefstart = OLD.scsprefstart, scsactlstart = OLD.scsactlstart
           WHERE scsinstrefnum = NEW.scsinstrefnum AND scsnode IS NOT NULL""",
        *respell_times(NextRun, vendor),
        *this_job,
        f"""INSERT INTO schaudit (actor, via, action, subject, storeent_id, job_id, old_values, new_values)
            SELECT {_sql_user(vendor)}, 'sql', 'change next run', coalesce(scctitle, sccpathinfo),
                   storeent_id, sccjobrefnum, {_json(NextRun, "OLD", vendor)}, {_json(NextRun, "NEW", vendor)}
            FROM schconfig WHERE sccjobrefnum = NEW.scsjobnbr""",
    )
    yield Trigger("changed", "schactive", "AFTER UPDATE", edited, _any_differs(NextRun, vendor))
    # The row is what prevents overlap and remembers a retry, so it stays for as long as its job needs one.
    needed = """EXISTS (SELECT 1 FROM schconfig WHERE sccjobrefnum = OLD.scsjobnbr
                        AND (OLD.scsnode IS NOT NULL OR sccactive IN ('A', 'I', 'P')))"""
    yield Trigger("kept", "schactive", "BEFORE DELETE", (SkipRow(needed),))


def _history_triggers(vendor: str) -> Iterator[Trigger]:
    checks = readable_values(Run, vendor)
    completed = """UPDATE schstatus SET scsactlstart = coalesce(scsactlstart, scsprefstart),
                       scsreason = coalesce(scsreason, CASE WHEN scsstate = 'CF' THEN 'error' END),
                       scsstore = coalesce(
                           (SELECT storeent_id FROM schconfig WHERE sccjobrefnum = scsjobnbr), 0)
                   WHERE scsinstrefnum = NEW.scsinstrefnum AND (
                       scsactlstart IS NULL OR (scsstate = 'CF' AND scsreason IS NULL)
                       OR scsstore <> (SELECT storeent_id FROM schconfig WHERE sccjobrefnum = scsjobnbr))"""
    yield Trigger(
        "added",
        "schstatus",
        "AFTER INSERT",
        (*checks, completed),
        "NEW.scsnode IS NULL",
        by_hand=False,
    )
    running = (
        "EXISTS (SELECT 1 FROM schactive WHERE scsjobnbr = OLD.scsjobnbr AND scsrun = OLD.scsinstrefnum)"
    )
    yield Trigger("kept", "schstatus", "BEFORE DELETE", (SkipRow(running),), "OLD.scsend IS NULL")
    if vendor == "postgresql":
        yield Trigger("emptied", "schstatus", "AFTER TRUNCATE", _AFTER_EMPTYING_HISTORY, by_hand=False)
    moved = "UPDATE schstatus SET scsstore = NEW.storeent_id WHERE scsjobnbr = NEW.sccjobrefnum"
    yield Trigger("store", "schconfig", "AFTER UPDATE", (moved,), "NEW.storeent_id <> OLD.storeent_id")


def _surroundings_triggers() -> Iterator[Trigger]:
    """Rows of other tables that decide whether and when a job can run."""
    affected = {
        "schcalendar": "scccalendar = {row}.id",
        "schcmd": "storeent_id <> 0 AND sccpathinfo = trim({row}.pathinfo)",
        "storeent": "storeent_id = {row}.storeent_id",
        "member": "member_id = {row}.member_id",
        "schdependency": "sccjobrefnum IN ({row}.job_id, {row}.upstream_id)",
    }
    for table, jobs in affected.items():
        old, new = (f"({jobs.format(row=row)}) AND sccactive IN ('A', 'I', 'P')" for row in ("OLD", "NEW"))
        yield Trigger("added", table, "AFTER INSERT", _replan(new))
        yield Trigger("removed", table, "AFTER DELETE", _replan(old))
        if table not in ("storeent", "member"):
            yield Trigger("changed", table, "AFTER UPDATE", _replan(f"({old}) OR ({new})"))


def _guards(vendor: str) -> Iterator[Trigger]:
    """Refusals of what would stop nodes, or keep jobs running for ever."""
    for event in ("AFTER INSERT", "AFTER UPDATE"):
        name = event.split()[1].lower()
        for model in (Pool, Site, Calendar, Store, Member, StoreCommand, StoreCheck):
            if steps := readable_values(model, vendor):
                yield Trigger(f"values_{name}", model._meta.db_table, event, steps)
        cycle = """EXISTS (WITH RECURSIVE above(id) AS (
                       SELECT NEW.upstream_id
                       UNION SELECT upstream_id FROM schdependency, above WHERE job_id = above.id
                   ) SELECT 1 FROM above WHERE id = NEW.job_id)"""
        refusal = Refuse(cycle, "That would make a cycle: the job would have to run after itself.")
        yield Trigger(f"cycle_{name}", "schdependency", event, (refusal,))
    if vendor == "postgresql":  # TRUNCATE passes by the triggers that keep the two tables in step.
        for table, other in (("schconfig", "schactive"), ("schactive", "schconfig")):
            refusal = Refuse(
                f"EXISTS (SELECT FROM {other})", "Use DELETE, or truncate SCHCONFIG and SCHACTIVE together."
            )
            yield Trigger("emptied", table, "AFTER TRUNCATE", (refusal,), by_hand=False)


def _replan(jobs: str) -> tuple[str, str]:
    """Queue the jobs, and keep nodes from taking or finishing their runs by the old plan."""
    ids = f"SELECT sccjobrefnum FROM schconfig WHERE {jobs}"
    return (
        f"INSERT INTO schreplan (job_id) {ids}",
        f"UPDATE schactive SET scsroute = NULL, optcounter = coalesce(optcounter, 0) + 1 "
        f"WHERE scsjobnbr IN ({ids})",
    )


def _any_differs(model: type[Model], vendor: str) -> str:
    old, new = (
        ", ".join(f"{row}.{field.column}" for field in editable_fields(model)) for row in ("OLD", "NEW")
    )
    return f"({old}) {'IS NOT' if vendor == 'sqlite' else 'IS DISTINCT FROM'} ({new})"


def _audit(action: str, old: str | None, new: str | None, vendor: str) -> str:
    row = new or old
    values = (_json(Job, each, vendor) if each else "NULL" for each in (old, new))
    return f"""INSERT INTO schaudit (actor, via, action, subject, storeent_id, job_id, old_values, new_values)
               VALUES ({_sql_user(vendor)}, 'sql', '{action}', coalesce({row}.scctitle, {row}.sccpathinfo),
                       {row}.storeent_id, {"NEW.sccjobrefnum" if new else "NULL"}, {", ".join(values)})"""


def _json(model: type[Model], row: str, vendor: str) -> str:
    pairs = ", ".join(f"'{field.attname}', {row}.{field.column}" for field in editable_fields(model))
    return (
        f"json_object({pairs})" if vendor == "sqlite" else f"jsonb_strip_nulls(jsonb_build_object({pairs}))"
    )


def _sql_user(vendor: str) -> str:
    return "'SQL'" if vendor == "sqlite" else "session_user"
