"""Finishing under lock, with each job read again. Workers, timeouts, kills and recovery all end here."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from django.db import OperationalError, connection

from jobs.domain.errors import BadSchedule
from jobs.models import NextRun, Run
from jobs.store.cycle.contention import is_contention
from jobs.store.cycle.protocol import Engine, Step, Taker
from jobs.store.dependencies import pass_on
from jobs.store.endings import Ending, save_notes
from jobs.store.facts import Claim, JobFacts, Row, rules_of
from jobs.store.groups import unblock_next
from jobs.store.outcomes import Outcome, note_streaks, report
from jobs.store.planning import lock_unlocked, record_consequences
from jobs.store.plans import Plan, plan
from jobs.store.rows import Lock, select_rows
from jobs.store.surroundings import Surroundings
from jobs.store.transactions import Wake, wake_nodes, writing


class Owned(NamedTuple):
    """A claim's job and row as they are now, locked."""

    job: JobFacts
    row: Row
    kill_requested: bool


def lock_owned(claims: Sequence[Claim], node_id: int | None) -> tuple[dict[int, Owned], set[int]]:
    """By job id: the claims that still hold, and those that someone else has locked. The rest are settled."""

    def holds(claim: Claim, node: int | None, ticket: int | None, run_id: int | None) -> bool:
        return (node, ticket, run_id) == (node_id or claim.row.node_id, claim.row.ticket, claim.row.run_id)

    by_job = {claim.job.id: claim for claim in claims}
    jobs, rows = lock_unlocked(by_job)
    held = [
        (job, row)
        for job in jobs
        if (row := rows.get(job.id)) and holds(by_job[job.id], row.node_id, row.ticket, row.run_id)
    ]
    run_ids = [row.run_id for _, row in held if row.run_id]
    kills = dict(select_rows(Run, ("id", "kill_requested"), "id", run_ids, lock=Lock.SKIP))
    locked_runs = {run_id for (run_id,) in select_rows(Run, ("id",), "id", set(run_ids) - kills.keys())}
    owned = {
        job.id: Owned(job, row, kills.get(row.run_id or 0, False))
        for job, row in held
        if row.run_id not in locked_runs
    }
    others = select_rows(NextRun, ("job_id", "node_id", "ticket", "run_id"), "job_id", by_job.keys() - owned)
    return owned, {job_id for job_id, *owner in others if holds(by_job[job_id], *owner)}


def finish(engine: Engine, taker: Taker | None, endings: Sequence[Ending]) -> list[Ending]:
    """Store each ending whose row is still taken under the same claim. Returns those to try again later.

    One transaction has the result, the error, the mail and the next run. Recovery passes no taker.
    """
    try:
        return _finish_together(engine, taker, endings)
    except OperationalError as error:
        if not is_contention(error) or connection.vendor == "sqlite":
            raise
    # Someone has locked a row that one of them needs, such as its mail. That must not hold up the rest.
    if not (half := len(endings) // 2):
        return list(endings)
    return finish(engine, taker, endings[:half]) + finish(engine, taker, endings[half:])


def _finish_together(engine: Engine, taker: Taker | None, endings: Sequence[Ending]) -> list[Ending]:
    with writing(impatient=True) as now:
        owned, locked = lock_owned([ending.claim for ending in endings], taker and taker.node_id)
        ours = [(ending, owned[job_id]) for ending in endings if (job_id := ending.claim.job.id) in owned]
        if ours:
            _finish_owned(engine, taker, ours, now)
    return [ending for ending in endings if ending.claim.job.id in locked]


def _finish_owned(
    engine: Engine, taker: Taker | None, ours: list[tuple[Ending, Owned]], now: datetime
) -> None:
    around = Surroundings([owned.job for _, owned in ours])
    streaks = note_streaks({owned.job.id: ending.result for ending, owned in ours if ending.result}, around)
    step, plans, dropped, outcomes = Step(), {}, {}, []
    for ending, owned in ours:
        job, row, _ = owned
        plans[job.id], missed = _plan_after(ending, owned, around, now)
        values = plans[job.id].values
        if values and ending.blocked_by:
            values |= {"route": None, "blocked_by": ending.blocked_by}
        ending.add_to(step, row, values, ends_job=plans[job.id].ends_job)
        if missed + ending.dropped:
            dropped[job.id] = missed + ending.dropped
        if ending.result:
            retry_at = values["start"] if values and values["retry_of"] == row.run_id else None
            outcomes.append(Outcome(job, row, ending.result, ending.at, retry_at, plans[job.id].ends_job))
    engine.cycle(step, taker)
    save_notes([ending for ending, _ in ours], dropped)
    record_consequences(plans, around, now)
    report(outcomes, streaks, now)

    final = [each for each in outcomes if each.job.id in around.with_dependants and not each.retry_at]
    woke = pass_on({each.job.id: (each.row.run_id or 0, each.result.reason is None) for each in final}, now)
    groups = {owned.job.group for ending, owned in ours if owned.job.group and not ending.blocked_by}
    if unblock_next(groups, now) or woke or step.advances:
        wake_nodes(Wake.RUNS)


def _plan_after(ending: Ending, owned: Owned, around: Surroundings, now: datetime) -> tuple[Plan, int]:
    job, row, kill_requested = owned
    if not (ending.result or ending.passed):
        return plan(job, row._replace(node_id=None), row.turn, around, now), 0
    turn, missed = ending.claim.row.turn, 0
    try:
        rules = rules_of(job, around.calendars)
        if not rules.schedule.repeats and row.fingerprint != rules.schedule.fingerprint:
            turn = turn._replace(upcoming=None)  # It stopped repeating while it ran.
        following, missed = ending.next_turn(rules, turn, may_retry=not kill_requested)
    except BadSchedule:
        following = None  # The plan will say why.
    return plan(job, row, following, around, now), missed
