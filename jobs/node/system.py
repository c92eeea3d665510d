"""The few things that differ between Linux and macOS."""

import ctypes
import resource
import signal
import sys
import time
from functools import cache

IS_LINUX = sys.platform == "linux"
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_OTHER_FILES = 40
# Leases must also count the time that the machine was suspended.
_LEASE_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def adopt_orphans() -> None:
    """Descendants whose parent dies become our children, so none can slip away."""
    if IS_LINUX:
        _libc().prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def follow_parent(number: signal.Signals) -> None:
    """Get that signal when the parent dies."""
    if IS_LINUX:
        _libc().prctl(_PR_SET_PDEATHSIG, int(number), 0, 0, 0)


def lease_time() -> float:
    return time.clock_gettime(_LEASE_CLOCK)


def peak_kib(usage: resource.struct_rusage) -> int:
    return usage.ru_maxrss if IS_LINUX else usage.ru_maxrss // 1024


def allow_many_files() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 8192 if hard == resource.RLIM_INFINITY else min(8192, hard)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def most_workers() -> int:
    """Each costs the node two descriptors, and one that is ending keeps them for a moment."""
    soft, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return sys.maxsize if soft == resource.RLIM_INFINITY else (soft - _OTHER_FILES) // 3
