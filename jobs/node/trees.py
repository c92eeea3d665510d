"""Ending a worker together with every process that it started."""

import os
import signal
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field

import psutil

from jobs.node.system import IS_LINUX

GRACE_SECONDS = 5
MARK = "RUNSCHEDULER_MARK"  # In the environment of whatever a node's jobs start, with a value for each node.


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


def marked(mark: str) -> list[psutil.Process]:
    """What is left of a node's jobs when its keeper died with it."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get(MARK) == mark and process.pid != os.getpid():
                found.append(process)
    return found


def kill_all(find: Callable[[], Iterable[psutil.Process]]) -> None:
    """Look again until none is left, as they may fork meanwhile."""
    deadline = time.monotonic() + GRACE_SECONDS
    while (alive := list(filter(is_alive, find()))) and time.monotonic() < deadline:
        signal_all(alive, signal.SIGKILL)
        time.sleep(0.01)


class Census:
    """Who is whose child. Reading that is slow, so one reading answers for every worker."""

    def __init__(self) -> None:
        self._children: dict[int, list[psutil.Process]] = defaultdict(list)
        self.processes: dict[int, psutil.Process] = {}
        # On Linux orphans stay below us; elsewhere they may be anywhere.
        for process in descendants(psutil.Process()) if IS_LINUX else psutil.process_iter():
            with suppress(psutil.Error):
                self._children[process.ppid()].append(process)
                self.processes[process.pid] = process

    def children(self, pid: int) -> list[psutil.Process]:
        return self._children.get(pid, [])

    def family(self, roots: Iterable[psutil.Process]) -> set[psutil.Process]:
        """Those of `roots` that still exist, with all their descendants."""
        waiting = [root for root in roots if self.processes.get(root.pid) == root]
        found = set()
        while waiting:
            if (process := waiting.pop()) not in found:
                found.add(process)
                waiting += self.children(process.pid)
        return found


@dataclass(eq=False)
class Tree:
    """A worker, as its keeper sees it."""

    token: int
    worker: psutil.Process
    members: set[psutil.Process] = field(default_factory=set)  # Known only once it is ending.
    kill_at: float | None = None
    is_warned: bool = False
    lapsed: bool = False  # It was killed because the lease ran out.
    exit_code: int | None = None
    cpu: float = 0.0  # Of the members that have been reaped.
    peak_kib: int = 0

    def end(self, grace: float) -> None:
        self.kill_at = min(time.monotonic() + grace, self.kill_at or float("inf"))
        self.members.add(self.worker)

    def press(self, census: Census) -> bool:
        """SIGTERM at first, and SIGKILL after the grace. Says whether the whole tree is gone.

        A zombie counts until it is reaped: it may have forked while the census was taken.
        """
        assert self.kill_at is not None
        self.members = census.family(self.members)
        if self.members and time.monotonic() >= self.kill_at:
            with suppress(OSError):  # The group at one stroke, since a fork may outrun the census.
                os.killpg(self.worker.pid, signal.SIGKILL)
            signal_all(self.members, signal.SIGKILL)
        elif not self.is_warned:
            self.is_warned = True
            signal_all(self.members, signal.SIGTERM)
        return self.exit_code is not None and not self.members

    def owns(self, orphan: psutil.Process) -> bool:
        with suppress(OSError):
            return orphan in self.members or os.getpgid(orphan.pid) == self.worker.pid
        return False
