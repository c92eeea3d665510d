"""Lists of jobs that several scenarios use."""

import time
from typing import Any

from benchmarks.job import Job

DRAIN_SIZE = 10_000
CROWD_SIZE = 100_000
_DAY = 86_400


def due(count: int = DRAIN_SIZE, **keywords: Any) -> list[Job]:
    return [Job(key, keywords=keywords) for key in range(count)]


def not_due(count: int = CROWD_SIZE) -> list[Job]:
    """Their keys are negative, so one that runs by mistake fails the check."""
    tomorrow = time.time() + _DAY
    return [Job(-number, at=tomorrow + number) for number in range(1, count + 1)]


def for_other_hosts(count: int = CROWD_SIZE) -> list[Job]:
    """Due already, and so ahead of every job that is loaded later."""
    return [Job(-number, keywords={"host": f"elsewhere-{number % 10}"}) for number in range(1, count + 1)]
