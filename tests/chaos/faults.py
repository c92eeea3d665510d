"""What goes wrong. A fault is a generator, which yields the seconds to wait before its next step."""

import signal
import time
from collections import Counter
from contextlib import suppress

import psutil

from jobs.node.trees import signal_all
from jobs.store.recovery import MARGIN

_TIME_TO_WAKE = 3


class Faults:
    def __init__(self, random, server, lease):
        self.counts = Counter()
        self.freezes = []  # (process ids, from, until)
        self._random, self._server, self._lease = random, server, lease
        self._under_way = {}
        self._weights = {
            self.kill_worker: 26,
            self.lose_answer: 24,
            self.cut_connections: 10,
            self.hang_network: 6,
            self.freeze_node: 6,
            self.freeze_machine: 7,
            self.kill_node: 7,
            self.terminate_node: 4,
            self.kill_keeper: 2,
            self.kill_machine: 3,
            self.crash_database: 4,
        }
        self._deck = []

    @property
    def are_over(self):
        return not self._under_way

    def strike(self, machines):
        """Begin a fault, unless there is nothing left to strike. Every kind comes once before any repeats."""
        if not (ready := [machine for machine in machines if machine.is_ready]) or not self._server.pid:
            return
        if not self.counts and not self._deck:
            self._deck = self._random.sample(list(self._weights), len(self._weights))
        kind = (
            self._deck.pop()
            if self._deck
            else self._random.choices(*zip(*self._weights.items(), strict=True))[0]
        )
        machine = self._random.choice(ready)
        with suppress(psutil.Error, LookupError):  # The victim has just gone by itself.
            self._step(kind(machine) or iter(()))
            self.counts[kind.__name__.replace("_", " ")] += 1

    def go_on(self):
        for fault, moment in list(self._under_way.items()):
            if moment <= time.monotonic():
                del self._under_way[fault]
                self._step(fault)

    def kill_worker(self, machine):
        number = self._random.choice((signal.SIGKILL, signal.SIGSEGV))
        self._random.choice(machine.process.keeper().children()).send_signal(number)

    def lose_answer(self, machine):
        sign = self._random.choice((b"COMMIT", b"Chaos"))  # The second is in an answer that hands out runs.
        machine.proxy.lose_answer(lambda answer: sign in answer)

    def cut_connections(self, machine):
        machine.proxy.cut()

    def hang_network(self, machine):
        machine.is_busy = True
        machine.proxy.hang(new_ones_too=self._random.random() < 0.7)
        yield self._short_or_long()
        machine.proxy.heal()
        machine.is_busy = False

    def freeze_node(self, machine):
        """Its keeper stays awake, so this is no excuse for an overlap."""
        machine.is_busy = True
        machine.process.signal(signal.SIGSTOP)
        yield self._short_or_long()
        machine.process.signal(signal.SIGCONT)
        machine.is_busy = False

    def freeze_machine(self, machine):
        machine.is_busy = True
        began, frozen = time.time(), machine.process.freeze()
        yield self._short_or_long()
        signal_all(frozen, signal.SIGCONT)
        self.freezes.append(({process.pid for process in frozen}, began, time.time() + _TIME_TO_WAKE))
        machine.is_busy = False

    def kill_node(self, machine):
        self._expect_death(machine, -signal.SIGKILL)
        machine.process.signal(signal.SIGKILL)

    def terminate_node(self, machine):
        machine.may_exit = (0,)
        machine.process.signal(signal.SIGTERM)

    def kill_keeper(self, machine):
        machine.process.keeper().kill()
        self._expect_death(machine, 1)

    def kill_machine(self, machine):
        self._expect_death(machine, -signal.SIGKILL)
        machine.process.end()

    def crash_database(self, _):
        self._server.stop("immediate")
        yield self._short_or_long() if self._random.random() < 0.3 else 0
        self._server.start()

    def _step(self, fault):
        if (seconds := next(fault, None)) is not None:
            self._under_way[fault] = time.monotonic() + seconds

    def _expect_death(self, machine, status):
        machine.may_exit = (status,)
        machine.down_until = time.monotonic() + self._random.choice((0, 0, self._short_or_long()))

    def _short_or_long(self):
        """Within the lease, or about when others give the node up."""
        given_up = self._lease + MARGIN.total_seconds()
        return self._random.uniform(*self._random.choice(((0.1, self._lease), (given_up - 1, given_up + 3))))
