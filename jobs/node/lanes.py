"""What the node knows of waiting runs, so that a claim goes straight to the right end of the index.

A lane is the runs of one route and priority, in order of time. The knowledge is only a hint: it is
renewed by a survey at every poll, at every notification, and whenever a claim comes up short.
"""

import math
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from jobs.domain.states import RUN_NOW_PRIORITY
from jobs.reports.clock import Clock
from jobs.store.cycle.protocol import Head, Want
from jobs.store.facts import Claim, route_of, split_route

# Runs are taken this early, and their worker starts them on the instant.
WAKE_AHEAD = 0.006
TAKE_AHEAD = 0.008
_FIRST_ID = -(2**63)
_LONGEST_REST = 0.1


@dataclass(slots=True)
class Lane:
    route: str
    priority: int
    pool: str
    start: datetime
    id: int = _FIRST_ID
    ready: float = 0.0  # When to ask, on the monotonic clock.
    misses: int = 0


class Lanes:
    def __init__(self, clock: Clock, host: str, clone_id: str) -> None:
        self.is_stale = True
        self.paused: set[str] = set()
        self._clock, self._host = clock, host
        self._queue_prefix = f"{host}:{clone_id}:"
        self._lanes: dict[tuple[str, int], Lane] = {}

    def routes(self, pools: Iterable[str]) -> list[str]:
        return [route_of(pool, host) for pool in pools for host in (None, self._host)]

    def pool_of(self, queue: str | None) -> str:
        return (queue or "").removeprefix(self._queue_prefix)

    def surveyed(self, heads: Iterable[Head]) -> None:
        known, self._lanes, self.is_stale = self._lanes, {}, False
        for head in heads:
            old = known.get(head[:2])
            # A head that a claim has just failed to take is locked by someone, so it keeps its rest.
            if old and old.misses and old.start == head.start:
                old.id = _FIRST_ID
                self._lanes[head[:2]] = old
            else:
                self.offer(*head)

    def offer(self, route: str, priority: int, start: datetime) -> None:
        lane = self._lanes.get((route, priority))
        pool, host = split_route(route)
        if (lane is None or start <= lane.start) and host in ("", self._host.lower()):
            ready = self._clock.monotonic(start) - WAKE_AHEAD
            self._lanes[route, priority] = Lane(route, priority, pool, start, ready=ready)

    def next_ready(self, free: Mapping[str, int]) -> float:
        return min((lane.ready for lane in self._open(free)), default=math.inf)

    def wants(self, free: Mapping[str, int], now: float) -> list[Want]:
        """For each pool with a free slot, its due lanes of the highest priority."""
        due = [lane for lane in self._open(free) if lane.ready <= now]
        top: dict[str, int] = {}
        for lane in due:
            top[lane.pool] = max(lane.priority, top.get(lane.pool, lane.priority))
        return [
            {
                "route": lane.route,
                "priority": lane.priority,
                "start": lane.start,
                "id": lane.id,
                "queue": self._queue_prefix + lane.pool,
                "most": free[lane.pool],
            }
            for lane in due
            if lane.priority == top[lane.pool]
        ]

    def claimed(self, wants: Sequence[Want], claims: Sequence[Claim]) -> None:
        taken = Counter(row.queue for row, _ in claims)
        for row, job in claims:
            lane = self._lanes.get((job.route, row.priority))
            if lane and (row.start, row.id) > (lane.start, lane.id):
                lane.start, lane.id = row.start, row.id
        for want in wants:
            lane, count = self._lanes[want["route"], want["priority"]], taken[want["queue"]]
            self.is_stale |= count < want["most"]
            lane.misses = 0 if count else lane.misses + 1
            if lane.misses > 1:
                lane.ready = time.monotonic() + min(0.001 * 2 ** min(lane.misses, 10), _LONGEST_REST)

    def _open(self, free: Mapping[str, int]) -> list[Lane]:
        return [
            lane
            for lane in self._lanes.values()
            if free.get(lane.pool, 0) > 0
            and (lane.pool not in self.paused or lane.priority == RUN_NOW_PRIORITY)
        ]
