"""The keeper: a small process that forks the workers, ends them, and outlives a killed node.

It is forked before the node has a thread or a connection, so every worker starts clean. It never waits
for the database while a job is alive, so it can enforce the lease when the node hangs.
"""

import gc
import os
import select
import signal
import socket
import struct
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import psutil

from jobs.node import system
from jobs.node.lease import Lease
from jobs.node.trees import GRACE_SECONDS, MARK, Census, Tree
from jobs.node.worker import Descriptors, Worker

SPAWN, TERMINATE, KILL = range(3)
REQUEST = struct.Struct("=Bq")  # What, and the worker's token.
# Token, pid, has it exited, exit code, CPU, peak KiB, had the lease lapsed.
REPORT = struct.Struct("=qq?idq?")


def fork_keeper(lease: Lease, mark: str, after_node_died: Callable[[int], None]) -> tuple[int, socket.socket]:
    ours, theirs = socket.socketpair()
    gc.collect()
    gc.freeze()  # Or each worker's collector would copy every page that it shares.

    def keep() -> None:
        ours.close()
        os.environ[MARK] = mark
        Keeper(theirs, lease).serve()
        del os.environ[MARK]
        if lease.node_id:
            after_node_died(lease.node_id)

    if not (pid := os.fork()):
        _run_and_exit(keep)
    theirs.close()
    return pid, ours


def _run_and_exit(body: Callable[[], None]) -> NoReturn:
    """A forked process must never return into its parent's code."""
    status = 1
    try:
        body()
        status = 0
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(status)


class Keeper:
    def __init__(self, node: socket.socket, lease: Lease) -> None:
        self._node: socket.socket | None = node
        self._lease = lease
        self._trees: dict[int, Tree] = {}
        self._outbox = b""
        os.setsid()  # Signals for the node's process group or terminal are not for us.
        system.adopt_orphans()
        self._woken, self._waker = socket.socketpair()
        self._waker.setblocking(False)
        signal.set_wakeup_fd(self._waker.fileno(), warn_on_full_buffer=False)
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: None)

    def serve(self) -> None:
        """Returns once the node is gone, and so is every process of its jobs."""
        while self._node or self._trees:
            is_ending = any(tree.kill_at is not None for tree in self._trees.values())
            timeout = 0.1 if is_ending else min(max(self._lease.remaining, 0.05), 1)
            nodes = [self._node] if self._node else []
            readable, _, _ = select.select([self._woken, *nodes], nodes if self._outbox else [], [], timeout)
            if self._woken in readable:
                self._woken.recv(4096)
            if self._node in readable:
                self._obey()
            if self._lease.remaining <= 0:
                for tree in self._trees.values():
                    tree.lapsed = tree.lapsed or tree.kill_at is None
                    tree.end(0)
            self._reap()
            self._press()
            if self._node and self._outbox:
                with suppress(OSError):
                    self._outbox = self._outbox[self._node.send(self._outbox, socket.MSG_DONTWAIT) :]

    def _obey(self) -> None:
        assert self._node
        try:
            data, descriptors, _, _ = socket.recv_fds(self._node, REQUEST.size, len(Descriptors._fields))
        except OSError:
            data = b""
        if not data:
            self._node = None
            for tree in self._trees.values():
                tree.end(0)
            return
        request, token = REQUEST.unpack(data)
        if request == SPAWN:
            self._spawn(token, descriptors)
        elif token in self._trees:
            self._trees[token].end(GRACE_SECONDS if request == TERMINATE else 0)

    def _spawn(self, token: int, descriptors: list[int]) -> None:
        try:
            if not (pid := os.fork()):
                _run_and_exit(lambda: self._become_worker(descriptors))
            self._trees[token] = Tree(token, psutil.Process(pid))
            self._outbox += REPORT.pack(token, pid, False, 0, 0, 0, False)
        except OSError:  # Out of memory or processes.
            traceback.print_exc()
            self._outbox += REPORT.pack(token, 0, True, 1, 0, 0, False)
        for descriptor in descriptors:
            os.close(descriptor)

    def _become_worker(self, descriptors: list[int]) -> None:
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for ours in (self._node, self._woken, self._waker):
            if ours:
                ours.close()
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        Worker(Descriptors(*descriptors), self._lease).serve()

    def _reap(self) -> None:
        with suppress(ChildProcessError):
            while (child := os.wait4(-1, os.WNOHANG))[0]:
                pid, status, usage = child
                for tree in self._trees.values():
                    if tree.worker.pid == pid and tree.exit_code is None:
                        tree.exit_code = os.waitstatus_to_exitcode(status)
                        if tree.kill_at is None:
                            tree.end(0)
                    if any(member.pid == pid for member in tree.members):
                        tree.cpu += usage.ru_utime + usage.ru_stime
                        tree.peak_kib = max(tree.peak_kib, system.peak_kib(usage))
                        break

    def _press(self) -> None:
        if not (ending := [tree for tree in self._trees.values() if tree.kill_at is not None]):
            return
        census = Census()
        dead = [tree for tree in ending if tree.exit_code is not None]
        for orphan in self._orphans(census, dead):
            # One that left its group could be any dead worker's, so it holds up each of them.
            for tree in [tree for tree in ending if tree.owns(orphan)] or dead:
                tree.members.add(orphan)
        for tree in ending:
            if tree.press(census):
                details = tree.exit_code, tree.cpu, tree.peak_kib, tree.lapsed
                self._outbox += REPORT.pack(tree.token, tree.worker.pid, True, *details)
                del self._trees[tree.token]

    def _orphans(self, census: Census, dead: list[Tree]) -> list[psutil.Process]:
        """What dead workers left behind. On Linux it falls to us; elsewhere only the process group tells."""
        if not system.IS_LINUX:
            return [each for each in census.processes.values() if any(tree.owns(each) for tree in dead)]
        workers = {tree.worker.pid for tree in self._trees.values() if tree.exit_code is None}
        return [child for child in census.children(os.getpid()) if child.pid not in workers]
