"""One pass between the slots and the database: store what has ended, start what is approved, take more."""

import itertools
import time

from django.db import Error

from jobs.domain.states import BROADCAST_POOL
from jobs.models import Node
from jobs.node.broadcasting import Broadcasting
from jobs.node.careful import Careful
from jobs.node.lanes import TAKE_AHEAD, Lanes
from jobs.node.slots import Slots
from jobs.reports.clock import Clock
from jobs.store.advancing import advance
from jobs.store.cycle.contention import is_contention
from jobs.store.cycle.protocol import Contended, Engine, Step, Taker
from jobs.store.facts import Claim


class Dispatcher:
    def __init__(self, node: Node, slots: Slots, clock: Clock) -> None:
        self.is_taking = False
        self.lanes = Lanes(clock, node.host, node.clone_id)
        self.broadcasting = Broadcasting(node, slots, clock)
        self.node, self._slots, self._clock = node, slots, clock
        self._careful = Careful(slots)
        self._tickets = itertools.count(1)

    def next_due(self) -> float:
        """When there is next something to do, on the monotonic clock."""
        if not (storing := self._careful.next_due()):
            return 0.0
        free = self._free()
        if self._needs_survey(free):
            return 0.0
        return min(storing, self.lanes.next_ready(free), self.broadcasting.next_due(self._room(free)))

    def survey(self, engine: Engine) -> None:
        asked, pools = time.monotonic(), self._slots.sizes.keys() - {BROADCAST_POOL}
        now, heads = engine.survey(self.node.id, self.lanes.routes(pools))
        self._clock.sync(asked, now)
        self.lanes.surveyed(heads)

    def run_once(self, engine: Engine) -> None:
        """Raises Fenced, or a database error after which the outcome is unknown until `reconcile`."""
        slots, lanes = self._slots, self.lanes
        taker = Taker(self.node.id, self.node.epoch, next(self._tickets), TAKE_AHEAD)
        if self.broadcasting.may_be_due or slots.ended_broadcasts:
            self.broadcasting.exchange(self._room(self._free()))
        endings, starts, has_replanned = self._careful.sort_out(engine, taker)
        lanes.is_stale |= has_replanned
        if self._needs_survey(free := self._free()):
            self.survey(engine)
        step = Step(wants=lanes.wants(free, time.monotonic()))
        if not (step.wants or endings or starts):
            return
        try:
            claims = advance(engine, taker, step, endings, starts)
        except (Contended, Error) as error:
            if not is_contention(error):
                raise
            self._careful.suspect([*endings, *starts])
            return
        slots.stored({ending.claim.job.id for ending in endings})
        for claim in claims:
            if claim.row.ticket == taker.ticket:
                slots.take(claim, lanes.pool_of(claim.row.queue))
            else:
                slots.started(claim)
        slots.feeder.feed()
        lanes.claimed(step.wants, [claim for claim in claims if claim.row.ticket == taker.ticket])
        for following in (advanced["next"] for advanced in step.advances):
            lanes.offer(following["route"], following["priority"], following["start"])

    def reconcile(self, held: list[Claim]) -> None:
        """Compare what the database says we hold with what we know of, after a step's answer was lost."""
        slots = self._slots
        by_key = {claim.key: claim for claim in held}
        slots.endings = [ending for ending in slots.endings if ending.claim.key in by_key]
        known = slots.known_claims()
        for start in slots.approved():
            if (claim := by_key.get(start.claim.key)) is None:
                slots.given_back(start.claim.job.id)
            elif claim.row.run_id is not None:
                slots.started(_unsure(claim))
        for key, claim in by_key.items():
            if key not in known:
                slots.take(_unsure(claim), self.lanes.pool_of(claim.row.queue))
        self._careful = Careful(slots)
        self.lanes.is_stale = self.broadcasting.may_be_due = True

    def _free(self) -> dict[str, int]:
        return self._slots.free() if self.is_taking else {}

    def _room(self, free: dict[str, int]) -> int:
        """For broadcasts."""
        return 0 if BROADCAST_POOL in self.lanes.paused else free.get(BROADCAST_POOL, 0)

    def _needs_survey(self, free: dict[str, int]) -> bool:
        return self.lanes.is_stale and any(
            count > 0 for pool, count in free.items() if pool != BROADCAST_POOL
        )


def _unsure(claim: Claim) -> Claim:
    """The job may have been edited since it was taken, and its counter no longer shows that."""
    row = claim.row
    return claim._replace(row=row._replace(careful=True, version=row.version if row.run_id else -1))
