"""This node's share of broadcasts."""

import math
import time

from jobs.models import Node
from jobs.node.careful import RETRY_LOCKED_AFTER
from jobs.node.slots import Slots
from jobs.reports.clock import Clock
from jobs.store.broadcasts import claim_broadcasts, finish_broadcast


class Broadcasting:
    def __init__(self, node: Node, slots: Slots, clock: Clock) -> None:
        self.may_be_due = False
        self._node, self._slots, self._clock = node, slots, clock
        self._retry_at: dict[int | None, float] = {}  # By run, for those whose row someone has locked.

    def next_due(self, room: int) -> float:
        if self.may_be_due and room > 0:
            return 0.0
        return min(
            (self._retry_at.get(task.run_id, 0) for task in self._slots.ended_broadcasts), default=math.inf
        )

    def exchange(self, room: int) -> None:
        """Store the ended ones, and take up to `room` more."""
        slots = self._slots
        for task in list(slots.ended_broadcasts):
            assert task.run_id and task.result
            if self._retry_at.get(task.run_id, 0) <= time.monotonic():
                self._retry_at[task.run_id] = time.monotonic() + RETRY_LOCKED_AFTER
                output = task.take_output(final=True)
                if finish_broadcast(task.run_id, task.result, self._clock.at(task.ended), output):
                    slots.ended_broadcasts.remove(task)
                    del self._retry_at[task.run_id]
        if self.may_be_due:
            deliveries = claim_broadcasts(self._node, room, slots.broadcast_runs())
            self.may_be_due = False
            for delivery in deliveries:
                slots.take_broadcast(delivery)
