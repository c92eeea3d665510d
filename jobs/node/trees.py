"""Ending a worker together with every process that it started."""

import os
import signal
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

import psutil

GRACE_SECONDS = 5


def descendants(process: psutil.Process) -> list[psutil.Process]:
    try:
        return process.children(recursive=True)
    except psutil.Error:
        return []


def signal_all(processes: Iterable[psutil.Process], number: signal.Signals) -> None:
    """psutil checks that each id still belongs to the same process."""
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


@dataclass
class Tree:
    """A worker, as its keeper sees it."""

    token: int
    worker: psutil.Process
    members: set[psutil.Process] = field(default_factory=set)  # Known only once it is ending.
    kill_at: float | None = None
    lapsed: bool = False  # It was killed because the lease ran out.
    exit: tuple[int, float, int] | None = None  # The worker's exit code, CPU seconds and peak KiB.

    def end(self, grace: float) -> None:
        is_first = self.kill_at is None
        self.kill_at = min(time.monotonic() + grace, self.kill_at or float("inf"))
        self._look()
        if grace and is_first:
            signal_all(self.members, signal.SIGTERM)

    def press(self) -> bool:
        """Kill what has outstayed its grace. Says whether the whole tree is gone."""
        self._look()
        if self.kill_at is not None and time.monotonic() >= self.kill_at:
            signal_all(self.members, signal.SIGKILL)
        return self.exit is not None and not self.members

    def _look(self) -> None:
        roots = self.members | ({self.worker} if self.exit is None else set())
        found: set[psutil.Process] = set()
        for root in filter(is_alive, roots):
            if root not in found:
                found |= {root, *descendants(root)}
        self.members = set(filter(is_alive, found))

    def owns(self, orphan: psutil.Process) -> bool:
        with suppress(OSError):
            return orphan in self.members or os.getsid(orphan.pid) == self.worker.pid
        return False
