"""Handing tasks to the crew.

Waking a cold process costs more than a very quick command takes. So unless a command has proved slow, its
runs go one after another to the same warm worker. As soon as they dawdle, the rest get a worker each.
"""

import time
from collections import Counter, deque

from jobs.node.crew import Crew
from jobs.node.tasks import Task
from jobs.node.wire import Order

_QUICK_SECONDS = 0.0003
_PATIENCE_SECONDS = 0.001
_CHANCES = 2  # Any process may be held up once.


class Feeder:
    def __init__(self, crew: Crew) -> None:
        self.waiting: deque[tuple[Task, Order]] = deque()
        self._crew = crew
        self._slow_in_a_row: Counter[str] = Counter()
        self._leader: Task | None = None  # The run that the waiting ones are behind.
        self._dawdlers = 0

    def begin(self, task: Task, order: Order) -> None:
        if order.not_before or self._slow_in_a_row[order.name] >= _CHANCES:
            self._crew.begin(task, order)
        elif self.waiting or (self._leader and self._is_worth_waiting_for(self._leader)):
            self.waiting.append((task, order))
        else:
            self._lead(task, order)

    def note(self, name: str, seconds: float) -> None:
        """Learn from a run or check that has ended."""
        self._slow_in_a_row[name] = 0 if seconds < _QUICK_SECONDS else self._slow_in_a_row[name] + 1

    def poll(self, timeout: float) -> None:
        """Like `Crew.poll`, and keeps the waiting tasks moving."""
        self._crew.poll(min(timeout, _PATIENCE_SECONDS) if self.waiting else timeout)
        if self.waiting and self._leader and not self._is_worth_waiting_for(self._leader):
            was_quick = self._leader.result and self._leader.seconds < _QUICK_SECONDS
            self._dawdlers = 0 if was_quick else self._dawdlers + 1
            if self._dawdlers < _CHANCES:
                self._lead(*self.waiting.popleft())
            else:
                self.release_all()

    def release_all(self) -> None:
        self._dawdlers = 0
        while self.waiting:
            self._lead(*self.waiting.popleft())

    def _is_worth_waiting_for(self, leader: Task) -> bool:
        return leader.result is None and time.monotonic() < leader.began + _PATIENCE_SECONDS

    def _lead(self, task: Task, order: Order) -> None:
        self._leader, task.began = task, time.monotonic()
        self._crew.begin(task, order)
