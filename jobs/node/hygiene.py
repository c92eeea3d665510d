"""Measuring a run inside its worker, and leaving the worker as clean as the run found it."""

import gc
import os
import resource
import signal
import sys
import threading
from _signal import getsignal  # type: ignore[import-not-found]  # signal.getsignal is twenty times slower.
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import Any

from django.db import Error, connections, reset_queries

from jobs.node.system import IS_LINUX, peak_kib

_MOST_GROWTH_KIB = 128 * 1024
_NOTICEABLE_KIB = 1024
_LARGE_KIB = 16 * 1024
_MOST_DESCRIPTORS = 128
_connection_of = attrgetter("connection")


class Hygiene:
    def __init__(self) -> None:
        self._folder = os.open(".", os.O_RDONLY)
        self._streams = sys.stdout, sys.stderr
        self._output = os.dup(1)
        self._environment = dict(_raw_environment())
        self._on_terminate = getsignal(signal.SIGTERM)
        self._databases: list[Any] = list(connections.all())
        self._children_cpu = 0.0
        self.cpu = 0.0
        self._first_size = self._size = self._reset_peak()

    @property
    def has_connection(self) -> bool:
        return any(map(_connection_of, self._databases))

    def close_connections(self) -> None:
        for database in self._databases:
            database.close()

    def after_run(self) -> tuple[float, int, bool]:
        """The run's CPU seconds and peak KiB, and whether the worker is fit for another."""
        is_fit = self._flush_streams() & self._reset_databases()
        own, children = resource.getrusage(resource.RUSAGE_SELF), resource.getrusage(resource.RUSAGE_CHILDREN)
        before, self.cpu = self.cpu, own[0] + own[1] + children[0] + children[1]
        peak = peak_kib(own)
        if peak > self._size + _NOTICEABLE_KIB:
            if peak > self._size + _LARGE_KIB:
                gc.collect()  # An exception's frames often keep a failed run's data in a cycle.
            self._size = self._reset_peak()
            is_fit &= self._size - self._first_size < _MOST_GROWTH_KIB
        if children[0] + children[1] != self._children_cpu:
            self._children_cpu, peak = children[0] + children[1], max(peak, peak_kib(children))
            # The kernel never resets the children's peak, so a large one would hide those of later runs.
            is_fit &= peak_kib(children) < self._size + _LARGE_KIB and os.get_blocking(self._output)
        return self.cpu - before, peak, is_fit and self._restore_process()

    def _flush_streams(self) -> bool:
        sys.stdout, sys.stderr = self._streams
        try:
            sys.stdout.flush()
            sys.stderr.flush()
        except (OSError, ValueError):  # The job closed them.
            return False
        return True

    def _reset_databases(self) -> bool:
        is_fit = True
        for database in self._databases:
            if database.connection is not None and database.health_check_done:  # So the run used it.
                is_fit &= _reset(database)
                # Django now checks the connection before its next use, and so marks it used.
                database.health_check_enabled, database.health_check_done = True, False
        return is_fit

    def _restore_process(self) -> bool:
        try:
            os.fchdir(self._folder)
            os.dup2(self._output, 1)  # The job may have closed or redirected them.
            os.dup2(self._output, 2)
            os.close(lowest_free := os.dup(2))
        except OSError:
            return False
        signal.alarm(0)
        return (
            0 < lowest_free < _MOST_DESCRIPTORS
            and threading.active_count() == 1
            and not _has_children()
            and _raw_environment() == self._environment
            and getsignal(signal.SIGTERM) is self._on_terminate
        )

    def _reset_peak(self) -> int:
        """Make the kernel's peak start again from the present size, which is returned."""
        if IS_LINUX:
            with suppress(OSError):  # Then peaks are the worker's, until it has grown enough to be replaced.
                Path("/proc/self/clear_refs").write_text("5")
        return peak_kib(resource.getrusage(resource.RUSAGE_SELF))


def _raw_environment() -> Any:
    return os.environ._data  # type: ignore[attr-defined]  # Decoding it after every run would be slow.


def _has_children() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _reset(database: Any) -> bool:
    """Forget a session's settings, locks and temporary tables. An open transaction ends with the worker."""
    if database.in_atomic_block or not database.autocommit:
        return False
    reset_queries()
    if database.vendor != "postgresql":
        database.close()
        return True
    try:
        with database.cursor() as cursor:
            cursor.execute("DISCARD ALL")
        database.init_connection_state()
    except Error:
        database.close()
    return True
