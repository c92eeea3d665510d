"""The plain cycle: results that need no second look, starts and new claims, in one statement."""

from collections.abc import Sequence

from jobs.domain.errors import BadSchedule
from jobs.store.cycle.protocol import Contended, Engine, Step, Taker
from jobs.store.endings import Ending, Start, save_notes
from jobs.store.facts import Claim, rules_of
from jobs.store.plans import row_values
from jobs.store.surroundings import Surroundings
from jobs.store.transactions import writing


def advance(
    engine: Engine, taker: Taker, step: Step, endings: Sequence[Ending], starts: Sequence[Start]
) -> list[Claim]:
    """Complete `step`, which has the wants, and store it.

    Raises Contended if any of the jobs was edited since it was taken; `finishing` then reads them again.
    """
    dropped: dict[int, int] = {}
    has_notes, around = False, None
    for ending in endings:
        row, job = ending.claim
        values, missed = None, 0
        if row.upcoming is not None:
            around = around or Surroundings([each.claim.job for each in endings], plain=True)
            try:
                rules = rules_of(job, around.calendars)
                turn, missed = ending.next_turn(rules, row.turn)
            except BadSchedule:
                raise Contended from None
            values = row_values(job, rules, turn, around) if turn else None
        ending.add_to(step, row, values, ends_job=True)
        if missed or ending.dropped:
            dropped[job.id] = missed + ending.dropped
        if ending.output or ending.declined:
            has_notes = True
    for start in starts:
        start.add_to(step)
        if start.dropped:
            dropped[start.claim.job.id] = start.dropped
    if not (has_notes or dropped):
        return engine.cycle(step, taker)
    with writing(impatient=True):
        claims = engine.cycle(step, taker)
        save_notes(endings, dropped)
        return claims
