"""Deciding what a job's SCHACTIVE row should be. Nothing here writes."""

from datetime import datetime
from typing import Any, NamedTuple

from jobs.domain import turns
from jobs.domain.errors import BadSchedule
from jobs.domain.states import (
    BROADCAST_POOL,
    DEFAULT_LATE_SECONDS,
    DEFAULT_PRIORITY,
    PLANNED_STATUSES,
    RUN_NOW_PRIORITY,
    TOP_PRIORITY,
    JobStatus,
    RunState,
    When,
)
from jobs.domain.turns import Rules, Turn
from jobs.store.facts import JobFacts, Row, rules_of
from jobs.store.surroundings import Surroundings

ALWAYS_CHECK = "RunAlways"
_FOLLOWS_OTHERS = -1  # In place of a schedule's fingerprint.
_KNOWN_STATUSES = tuple(JobStatus)


class Plan(NamedTuple):
    values: dict[str, Any] | None = None  # The row's fields, or None for no row.
    ends_job: bool = False
    problem: str | None = None
    uses_upstreams: bool = False  # What its upstream jobs did so far is spent.


class Request(NamedTuple):
    """A run outside the schedule: Run now, or the doing of upstream jobs."""

    due: datetime | None
    manual: bool


def plan(
    job: JobFacts,
    row: Row | None,
    turn: Turn | None,
    around: Surroundings,
    now: datetime,
    request: Request | None = None,
) -> Plan:
    """Plan a job that is not running. `turn` is the row's turn, or what follows the run that just ended."""
    if job.status not in _KNOWN_STATUSES:
        return Plan(
            problem=f"The status (SCCACTIVE) is {job.status!r}; it must be one of {', '.join(JobStatus)}."
        )
    if job.status not in PLANNED_STATUSES or job.pool == BROADCAST_POOL:
        return Plan()
    try:
        return _plan(job, rules_of(job, around.calendars), row, turn, around, now, request)
    except BadSchedule as error:
        return Plan(problem=str(error))


def _plan(
    job: JobFacts,
    rules: Rules,
    row: Row | None,
    turn: Turn | None,
    around: Surroundings,
    now: datetime,
    request: Request | None,
) -> Plan:
    schedule, paused = rules.schedule, job.status == JobStatus.PAUSED
    met = around.upstreams_met.get(job.id, [])
    follows = bool(met or job.when)
    fingerprint = _FOLLOWS_OTHERS if follows else schedule.fingerprint
    if row and turn:
        turn = _as_moved_by_hand(rules, row, turn, paused)
    if row is None or (row.anchor is not None and (row.anchor, row.fingerprint) != (job.start, fingerprint)):
        new_start = row is None or row.anchor != job.start
        begun = new_start and schedule.repeats and job.id in around.run_since_start
        pending = turns.pending_after_edit(
            schedule, turn and turn.pending, now, new_start=new_start, has_run_since_start=begun
        )
        if not follows or (row and row.fingerprint != _FOLLOWS_OTHERS):
            turn = turns.with_pending(schedule, turn, None if follows else pending)
    if (
        row
        and turn
        and row.paused
        and (pending := turns.pending_after_pause(schedule, turn.pending, now)) != turn.pending
    ):
        turn = turns.with_pending(schedule, turn, pending)

    if row and row.again and not request:
        request = Request(row.again, row.again_manual)
    triggered = any(met) if job.when == When.FAILURE else bool(met) and all(met)
    # A run that has yet to start stands for whatever its upstream jobs do before it.
    absorbed = any(met) and (paused or (turn is not None and turn.attempt == 1))
    if triggered and not absorbed and not request:
        request = Request(now, manual=False)
    if request and request.manual:
        turn, request = turns.manual_turn(rules, turn, now, request.due), None
    elif request and turn is None:
        due = schedule.first_allowed(max(now, job.start))
        turn, request = due and Turn(due, due, None), None
    uses_upstreams = triggered or absorbed or (any(met) and turn is not None and turn.is_run_now)

    if turn is None:
        problem = "It runs after other jobs, but none is named." if follows and not met else None
        return Plan(None, not follows, problem, uses_upstreams)
    values = row_values(job, rules, turn, around)
    values["fingerprint"] = fingerprint
    values["careful"] |= follows
    if request:
        values["again"] = request.due
    if row and row.node_id is None and (row.due == turn.due or row.moved):
        values.update(_kept_from(row, turn))
    return Plan(values, uses_upstreams=uses_upstreams)


def _as_moved_by_hand(rules: Rules, row: Row, turn: Turn, paused: bool) -> Turn:
    if row.anchor is None:  # Inserted by hand in place of the run that we would have planned.
        return Turn(
            row.start, row.start, rules.schedule.next_after(row.start) if rules.schedule.repeats else None
        )
    if row.moved and turn.is_scheduled and turn.start < turn.due:
        return turn._replace(start=turn.due) if paused else turns.manual_turn(rules, turn, turn.start)
    return turn


def _kept_from(row: Row, turn: Turn) -> dict[str, Any]:
    """What stays with a waiting run when it is planned again."""
    kept: dict[str, Any] = {"alerted": row.alerted and row.start == turn.start}
    if row.ranked and (row.moved or not turn.is_run_now):
        kept |= {"ranked": True, "priority": _priority(row.priority)}
    return kept


def _priority(given: int) -> int:
    return max(1, min(given or DEFAULT_PRIORITY, TOP_PRIORITY))


def check_to_call(job: JobFacts, turn: Turn) -> str | None:
    return None if turn.checked or job.real_check == ALWAYS_CHECK else job.real_check


def row_values(job: JobFacts, rules: Rules, turn: Turn, around: Surroundings) -> dict[str, Any]:
    """Every field of a waiting row."""
    fault = around.fault(job)
    paused = job.status == JobStatus.PAUSED
    held_by_pause = paused and not turn.is_run_now
    decide_first = job.group or (check_to_call(job, turn) and not fault)
    if turn.attempt > 1:
        state = RunState.AWAITING_RETRY
    elif not turn.checked and (job.store_id or job.real_check):
        state = RunState.AWAITING_CHECK
    else:
        state = RunState.WAITING
    return {
        **IDLE,
        **turn._asdict(),
        "state": state.value,
        "priority": RUN_NOW_PRIORITY if turn.is_run_now else _priority(job.priority),
        "attempts_left": max(job.retries - turn.attempt + 1, 0),
        "policy": job.policy,
        "route": None if held_by_pause else job.route,
        "command": job.command,
        "fresh_until": turn.start if decide_first else turns.fresh_until(rules, turn),
        "careful": bool(
            paused
            or fault
            or job.group
            or job.mail_output
            or job.id in around.failing
            or job.id in around.with_dependants
        ),
        "fault": fault,
        "late_after": DEFAULT_LATE_SECONDS if job.late_after is None else job.late_after,
        "paused": paused,
        "anchor": job.start,
        "fingerprint": rules.schedule.fingerprint,
    }


# The fields of a row that nothing has happened to yet.
IDLE: dict[str, Any] = dict.fromkeys(
    ("node_id", "ticket", "run_id", "queue", "started", "ended", "result", "blocked_by", "again")
) | dict.fromkeys(("moved", "ranked", "alerted", "again_manual"), False)
