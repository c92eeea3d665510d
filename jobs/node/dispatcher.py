"""One pass between the slots and the database: store what has ended, start what is approved, take more."""

import itertools
import time

from django.db import Error

from jobs.domain.states import BROADCAST_POOL
from jobs.models import Node
from jobs.node.clock import Clock
from jobs.node.lanes import TAKE_AHEAD, Lanes
from jobs.node.slots import Slots
from jobs.store.advancing import advance
from jobs.store.broadcasts import claim_broadcasts, finish_broadcast
from jobs.store.cycle.postgres import is_contention
from jobs.store.cycle.protocol import Contended, Engine, Step, Taker
from jobs.store.endings import Ending, Start
from jobs.store.facts import Claim
from jobs.store.finishing import finish
from jobs.store.starting import start_carefully

_RETRY_LOCKED_AFTER = 0.05


class Dispatcher:
    def __init__(self, node: Node, slots: Slots, clock: Clock) -> None:
        self.node, self.slots, self.clock = node, slots, clock
        self.lanes = Lanes(clock, node.host, node.clone_id)
        self.is_taking = False
        self.has_broadcast = False
        self._tickets = itertools.count(1)
        # Jobs that must be read again under lock, and when.
        self._suspect: set[int] = set()
        self._retry_at = self._broadcast_retry_at = 0.0
        self._locked_broadcasts: set[int | None] = set()

    def next_due(self) -> float:
        """When there is next something to do, on the monotonic clock."""
        slots = self.slots
        if slots.has_news:
            waiting = {*slots.starts, *(ending.claim.job.id for ending in slots.endings)}
            broadcasts = {task.run_id for task in slots.ended_broadcasts}
            if not (waiting <= self._suspect and broadcasts <= self._locked_broadcasts):
                return 0.0
        free = slots.free() if self.is_taking else {}
        if (self.lanes.is_stale and any(count > 0 for count in free.values())) or self._wants_broadcast(free):
            return 0.0
        due = self.lanes.next_ready(free)
        if slots.endings or slots.starts:
            due = min(due, self._retry_at)
        return min(due, self._broadcast_retry_at) if slots.ended_broadcasts else due

    def survey(self, engine: Engine) -> None:
        asked = time.monotonic()
        now, heads = engine.survey(
            self.node.id, self.lanes.routes(self.slots.sizes.keys() - {BROADCAST_POOL})
        )
        self.clock.sync(asked, now)
        self.lanes.surveyed(heads)

    def run_once(self, engine: Engine) -> None:
        """Raises Fenced, or a database error after which the outcome is unknown until `reconcile`."""
        slots = self.slots
        taker = Taker(self.node.id, self.node.epoch, next(self._tickets), TAKE_AHEAD)
        if self.has_broadcast or slots.ended_broadcasts:
            self._exchange_broadcasts()
        endings, starts = self._settle_with_care(engine, taker)
        free = slots.free() if self.is_taking else {}
        if self.lanes.is_stale and any(count > 0 for count in free.values()):
            self.survey(engine)
        step = Step(wants=self.lanes.wants(free, time.monotonic()))
        if not (step.wants or endings or starts):
            return
        try:
            claims = advance(engine, taker, step, endings, starts)
        except (Contended, Error) as error:
            if not (isinstance(error, Contended) or is_contention(error)):
                raise
            self._suspect |= {each.claim.job.id for each in (*endings, *starts)}  # type: ignore[attr-defined]
            return
        stored = set(map(id, endings))
        slots.endings = [ending for ending in slots.endings if id(ending) not in stored]
        taken = [claim for claim in claims if claim.row.ticket == taker.ticket]
        self.lanes.claimed(step.wants, taken, time.monotonic())
        for advanced in step.advances:
            self.lanes.offer(
                advanced["next"]["route"], advanced["next"]["priority"], advanced["next"]["start"]
            )
        for claim in claims:
            if claim.row.ticket != taker.ticket:
                slots.started(claim)
        for claim in taken:
            slots.take(claim, self.lanes.pool_of(claim.row.queue))

    def reconcile(self, held: list[Claim]) -> None:
        """Compare what the database says we hold with what we know of, after a step's answer was lost."""
        slots = self.slots
        by_key = {(claim.row.id, claim.row.ticket): claim for claim in held}
        slots.endings = [
            each for each in slots.endings if (each.claim.row.id, each.claim.row.ticket) in by_key
        ]
        known = slots.known_claims()
        for start in slots.approved():
            if (claim := by_key.get((start.claim.row.id, start.claim.row.ticket))) is None:
                slots.given_back(start.claim.job.id)
            elif claim.row.run_id is not None:
                slots.started(self._unsure(claim))
        for key, claim in by_key.items():
            if key not in known:
                slots.take(self._unsure(claim), self.lanes.pool_of(claim.row.queue))
        self.lanes.is_stale = self.has_broadcast = True

    @staticmethod
    def _unsure(claim: Claim) -> Claim:
        """The job may have been edited since it was taken, and its counter no longer shows that."""
        row = claim.row
        return claim._replace(row=row._replace(careful=True, version=row.version if row.run_id else -1))

    def _settle_with_care(self, engine: Engine, taker: Taker) -> tuple[list[Ending], list[Start]]:
        """Store what needs locks, and return the plain endings and starts."""
        slots, suspect = self.slots, self._suspect
        endings, wary_endings, starts, wary_starts = [], [], [], []
        for ending in slots.endings:
            (endings if ending.is_plain and ending.claim.job.id not in suspect else wary_endings).append(
                ending
            )
        for start in slots.approved() if slots.starts else ():
            (wary_starts if start.claim.job.group or start.claim.job.id in suspect else starts).append(start)
        if time.monotonic() < self._retry_at:
            wary_endings = [each for each in wary_endings if each.claim.job.id not in suspect]
            wary_starts = [each for each in wary_starts if each.claim.job.id not in suspect]
        if wary_endings or wary_starts:
            tried = {each.claim.job.id for each in (*wary_endings, *wary_starts)}  # type: ignore[attr-defined]
            locked = set(tried)
            try:
                self._store_under_lock(engine, taker, wary_endings, wary_starts, locked)
            except (Contended, Error) as error:
                if not (isinstance(error, Contended) or is_contention(error)):
                    raise
            self._suspect = suspect - tried | locked
            if locked:
                self._retry_at = time.monotonic() + _RETRY_LOCKED_AFTER
            self.lanes.is_stale = True
        return endings, starts

    def _store_under_lock(
        self, engine: Engine, taker: Taker, endings: list[Ending], starts: list[Start], left: set[int]
    ) -> None:
        """Take each job that is dealt with out of `left`."""
        slots = self.slots
        if endings:
            deferred = {ending.claim.job.id for ending in finish(engine, taker, endings)}
            done = {ending.claim.job.id for ending in endings} - deferred
            slots.endings = [ending for ending in slots.endings if ending.claim.job.id not in done]
            left -= done
        if starts:
            claims, deferred = start_carefully(engine, taker, starts)
            done = {start.claim.job.id for start in starts} - deferred
            left -= done
            for job_id in done - {claim.job.id for claim in claims}:
                slots.given_back(job_id)
            for claim in claims:
                slots.started(claim)

    def _wants_broadcast(self, free: dict[str, int]) -> bool:
        return (
            self.has_broadcast and free.get(BROADCAST_POOL, 0) > 0 and BROADCAST_POOL not in self.lanes.paused
        )

    def _exchange_broadcasts(self) -> None:
        slots = self.slots
        may_retry = time.monotonic() >= self._broadcast_retry_at
        for task in list(slots.ended_broadcasts):
            assert task.run_id and task.result
            if task.run_id in self._locked_broadcasts and not may_retry:
                continue
            output = task.take_output(final=True)
            if finish_broadcast(task.run_id, task.result, self.clock.at(task.ended), output):
                slots.ended_broadcasts.remove(task)
                self._locked_broadcasts.discard(task.run_id)
            else:
                self._locked_broadcasts.add(task.run_id)
                self._broadcast_retry_at = time.monotonic() + _RETRY_LOCKED_AFTER
        if self.has_broadcast:
            free = slots.free() if self.is_taking else {}
            most = free[BROADCAST_POOL] if self._wants_broadcast(free) else 0
            deliveries = claim_broadcasts(self.node, most, slots.broadcast_runs())
            self.has_broadcast = False
            for delivery in deliveries:
                slots.take_broadcast(delivery)
