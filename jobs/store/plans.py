"""Deciding what a job's SCHACTIVE row should be. Nothing here writes."""

from datetime import datetime
from typing import Any, NamedTuple

from jobs.domain import turns
from jobs.domain.errors import BadSchedule
from jobs.domain.schedules import Schedule
from jobs.domain.states import (
    BROADCAST_POOL,
    DEFAULT_LATE_SECONDS,
    DEFAULT_PRIORITY,
    PLANNED_STATUSES,
    RUN_NOW_PRIORITY,
    TOP_PRIORITY,
    JobStatus,
    RunState,
)
from jobs.domain.turns import Rules, Turn
from jobs.store.facts import JobFacts, Row, rules_of
from jobs.store.surroundings import NO_UPSTREAMS, Surroundings

ALWAYS_CHECK = "RunAlways"
_FOLLOWS_OTHERS = -1  # In place of a schedule's fingerprint.
_KNOWN_STATUSES = tuple(JobStatus)


class Plan(NamedTuple):
    values: dict[str, Any] | None = None  # The row's fields, or None for no row.
    ends_job: bool = False
    problem: str | None = None
    uses_upstreams: bool = False  # What its upstream jobs did so far is spent.


class Request(NamedTuple):
    """Run now."""

    due: datetime | None = None
    alone: bool = False  # The job had ended, so its schedule stays over.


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
    upstreams, paused = around.upstreams.get(job.id, NO_UPSTREAMS), job.status == JobStatus.PAUSED
    follows = bool(upstreams.met or job.when)
    fingerprint = _FOLLOWS_OTHERS if follows else rules.schedule.fingerprint
    if row and turn:
        turn = _as_moved_by_hand(rules, row, turn, paused)
    if turn and not turn.manual and turn.attempt > max(rules.retries, 0) + 1:  # Its retries were lowered.
        turn, _ = turns.following_turn(rules, turn, now)
    if follows:
        if row and row.anchor and row.fingerprint != _FOLLOWS_OTHERS:  # It had a schedule until now.
            turn = turns.with_pending(rules.schedule, turn, None)
    elif _is_edited(job, row, fingerprint) and not (request and request.alone):
        turn = _as_edited(job, rules.schedule, row, turn, around, now)
    if row and row.paused and turn:
        turn = _as_paused(rules.schedule, turn, now)

    # A run that has yet to start stands for whatever its upstream jobs do before it.
    absorbs = paused or (turn is not None and turn.attempt == 1)
    triggered = upstreams.trigger(job.when)
    owed = row.again if row else None  # The due time of a run that had to wait for the one before.
    if request or (row and row.again_manual):
        turn, owed = turns.manual_turn(rules, turn, now, request.due if request else owed), None
    elif triggered and not absorbs:
        owed = owed or now
    if owed and turn is None:
        due = rules.schedule.first_allowed(max(now, job.start))
        turn, owed = Turn(due, due, None) if due else None, None
    spent = triggered or (any(upstreams.met) and (absorbs or (turn is not None and turn.is_extra)))

    problem = upstreams.problem(job.when) if follows else None
    if turn is None:
        return Plan(None, not follows, problem, spent)
    values = row_values(job, rules, turn, around)
    values.update(fingerprint=fingerprint, again=owed, careful=values["careful"] or follows)
    if row and row.node_id is None and (row.due == turn.due or row.moved):
        values |= _kept_from(row, turn)
    return Plan(values, False, problem, spent)


def _is_edited(job: JobFacts, row: Row | None, fingerprint: int) -> bool:
    """Whether the row was planned for another schedule. One inserted by hand was planned for none."""
    return row is None or (
        row.anchor is not None and (row.anchor, row.fingerprint) != (job.start, fingerprint)
    )


def _as_edited(
    job: JobFacts, schedule: Schedule, row: Row | None, turn: Turn | None, around: Surroundings, now: datetime
) -> Turn | None:
    new_start = row is None or row.anchor != job.start
    begun = job.id in around.run_since_start
    pending = turns.pending_after_edit(
        schedule, turn and turn.pending, now, new_start=new_start, has_run_since_start=begun
    )
    return turns.with_pending(schedule, turn, pending)


def _as_paused(schedule: Schedule, turn: Turn, now: datetime) -> Turn | None:
    pending = turns.pending_after_pause(schedule, turn.pending, now)
    return turn if pending == turn.pending else turns.with_pending(schedule, turn, pending)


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
    if row.ranked and (row.moved or not turn.manual):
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
    held_by_pause = paused and not turn.manual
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
        "priority": RUN_NOW_PRIORITY if turn.manual else _priority(job.priority),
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
