"""Handing tasks to the crew.

Waking a process costs more than a very quick command takes. So unless a command has proved slow, its runs go
to one warm worker in a relay. What that worker does not reach in time comes back, and goes to others.
"""

import time
from collections import Counter

from jobs.node.crew import Crew
from jobs.node.hands import Hand
from jobs.node.tasks import Task

_QUICK_SECONDS = 0.0003
_WARMING_SECONDS = 0.01  # What a new worker's page faults may add to its first run.
_RELAY_SECONDS = 0.0015
_LONGEST_RELAY = 20
_CHANCES = 3  # Any process may be held up now and then.


class Feeder:
    def __init__(self, crew: Crew) -> None:
        self._crew = crew
        self._slow_in_a_row: Counter[str] = Counter()
        self._printing: set[str] = set()  # Output ends a relay, so these commands go one at a time.
        self._runner: Hand | None = None
        self._last: Task | None = None  # Of its relay.
        self._overdue_relays = 0

    @property
    def is_feeding(self) -> bool:
        return bool(self._crew.waiting or (self._runner and self._runner.relay))

    def add(self, task: Task) -> None:
        if task.order.not_before or self._slow_in_a_row[task.order.name] >= _CHANCES:
            self._crew.begin([task])
        else:
            self._crew.waiting.append(task)

    def note(self, task: Task) -> None:
        """Learn from a run or check that has ended."""
        name = task.order.name
        if task.seconds < _QUICK_SECONDS:
            self._slow_in_a_row[name] = 0
        elif task.seconds > _WARMING_SECONDS or not task.had_new_worker:
            self._slow_in_a_row[name] += 1
        (self._printing.add if task.capture else self._printing.discard)(name)

    def poll(self, timeout: float) -> None:
        """Like `Crew.poll`, and keeps the waiting tasks moving."""
        heard = len(self._crew.finished)
        self.feed()
        if len(self._crew.finished) > heard:  # Ending a relay reads its results.
            timeout = 0
        elif self._runner and self.is_feeding:
            timeout = min(timeout, self._runner.until - time.monotonic())
        self._crew.poll(timeout)
        self.feed()

    def release_all(self) -> None:
        """Give every task that has not begun a worker of its own."""
        if self._runner:
            self._crew.end_relay(self._runner)
        self._runner, self._overdue_relays = None, 0
        while self._crew.waiting:
            self._crew.begin([self._crew.waiting.popleft()])

    def feed(self) -> None:
        waiting = self._crew.waiting
        if runner := self._runner:
            if self._last and self._last.result:
                self._overdue_relays = 0
            elif time.monotonic() >= runner.until:
                self._crew.end_relay(runner)
                self._overdue_relays += bool(waiting)
            elif runner.task:
                return
            self._runner = None
            # The worker may only have been held up, so the number of others brought in starts small.
            for _ in range(min(2**self._overdue_relays // 2 - 1, len(waiting))):
                self._crew.begin([waiting.popleft()])
        if not waiting:
            self._overdue_relays = 0
        else:
            count = 1 if waiting[0].order.name in self._printing else min(len(waiting), _LONGEST_RELAY)
            self._last = waiting[count - 1]
            self._runner = self._crew.begin([waiting.popleft() for _ in range(count)], _RELAY_SECONDS)
