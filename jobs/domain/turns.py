"""A job's next run, and how missed times, failures, edits and Run now move it."""

from datetime import datetime, timedelta
from typing import NamedTuple

from jobs.domain.schedules import TICK, Schedule
from jobs.domain.states import Policy

SKIP_AFTER = timedelta(minutes=1)
LONGEST_BACKOFF_SECONDS = 86400


class Rules(NamedTuple):
    """The parts of a job that decide when it runs."""

    schedule: Schedule
    policy: int = Policy.ONCE
    retries: int = 0
    retry_delay: int = 0
    backoff: bool = False


class Turn(NamedTuple):
    due: datetime  # What the command sees as `run.due`.
    start: datetime  # Not before this.
    upcoming: datetime | None  # The first scheduled time that this turn does not stand for.
    attempt: int = 1
    manual: bool = False  # Run now: it goes first, and past any pause.
    checked: bool = False  # Needs no check any more.
    retry_of: int | None = None

    @property
    def is_scheduled(self) -> bool:
        return self.attempt == 1 and not self.manual

    @property
    def is_extra(self) -> bool:
        """Made by Run now, and not a retry that it brought forward."""
        return self.attempt == 1 and self.manual

    @property
    def pending(self) -> datetime | None:
        """The first scheduled time that has not had a run, while this turn waits."""
        return self.due if self.is_scheduled else self.upcoming


def scheduled_turn(schedule: Schedule, due: datetime | None) -> Turn | None:
    return None if due is None else Turn(due, due, schedule.next_after(due))


def fresh_until(rules: Rules, turn: Turn) -> datetime | None:
    """From when on `catch_up` would change the turn; None if it never would."""
    if not turn.is_scheduled or not rules.schedule.repeats or rules.policy == Policy.ALL:
        return None
    if rules.policy == Policy.SKIP:
        limit = turn.start + SKIP_AFTER
        return min(limit, turn.upcoming or limit)
    return turn.upcoming


def catch_up(rules: Rules, turn: Turn, now: datetime) -> tuple[Turn, bool, int]:
    """Apply the missed-run policy: the turn, whether it runs, and how many due times are dropped."""
    limit = fresh_until(rules, turn)
    if limit is None or now < limit:
        return turn, True, 0
    dropped = 0
    if latest := rules.schedule.latest_between(turn.due, now):
        dropped = rules.schedule.count_between(turn.due, latest)
        turn = turn._replace(
            due=latest, start=max(latest, turn.start), upcoming=rules.schedule.next_after(latest)
        )
    if rules.policy == Policy.SKIP and now - turn.start > SKIP_AFTER:
        return turn, False, dropped + 1
    return turn, True, dropped


def retry_turn(rules: Rules, failed: Turn, run_id: int, ended: datetime) -> Turn | None:
    if failed.attempt > rules.retries:
        return None
    delay = max(rules.retry_delay, 0)
    if rules.backoff:
        doubled = max(delay, 1) * 2 ** min(failed.attempt - 1, 20)
        delay = min(doubled, max(delay, LONGEST_BACKOFF_SECONDS))
    start = ended + timedelta(seconds=delay)
    return failed._replace(start=start, attempt=failed.attempt + 1, manual=False, retry_of=run_id)


def following_turn(rules: Rules, done: Turn, ended: datetime) -> tuple[Turn | None, int]:
    """The turn after one that is over, and how many due times passed during it and are dropped."""
    due, schedule = done.upcoming, rules.schedule
    if due is None:
        return None, 0
    if due > ended or rules.policy == Policy.ALL or done.is_extra or not schedule.repeats:
        return scheduled_turn(schedule, due), 0
    return scheduled_turn(schedule, schedule.next_after(ended)), schedule.count_between(due - TICK, ended)


def manual_turn(rules: Rules, waiting: Turn | None, start: datetime, due: datetime | None = None) -> Turn:
    """Run now: an extra run of a recurring job, or the waiting one-off or retry brought forward."""
    if waiting is None:
        return Turn(due or start, start, None, manual=True, checked=True)
    if waiting.is_scheduled and rules.schedule.repeats:
        return Turn(due or start, start, waiting.due, manual=True, checked=True)
    return waiting._replace(due=due or min(waiting.due, start), start=start, manual=True, checked=True)


def with_pending(schedule: Schedule, turn: Turn | None, pending: datetime | None) -> Turn | None:
    """The waiting turn after the first unrun time became `pending`. A retry or Run now keeps its place."""
    if turn is None or turn.is_scheduled:
        return scheduled_turn(schedule, pending)
    return turn._replace(upcoming=pending)


def pending_after_edit(
    schedule: Schedule, pending: datetime | None, now: datetime, *, new_start: bool, has_run_since_start: bool
) -> datetime | None:
    """The first unrun time of a changed schedule. An edit never repeats times that have had their run."""
    if not schedule.repeats:
        if new_start or (pending and not has_run_since_start):
            return schedule.first()
        return pending and schedule.first_allowed(pending)
    if new_start and not has_run_since_start:
        return schedule.first()
    return schedule.next_after(min(now, pending or now) - TICK)


def pending_after_pause(schedule: Schedule, pending: datetime | None, now: datetime) -> datetime | None:
    """Times that passed during a pause are void. A one-off is never dropped."""
    if pending is None or pending >= now or not schedule.repeats:
        return pending
    return schedule.next_after(now - TICK)
