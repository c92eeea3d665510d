"""The job that every contender runs, and how a scenario asks for one."""

import os
import struct
import time
from pathlib import Path
from typing import Any, NamedTuple

# A job's key and its start. The width is fixed, so the file's size counts the starts without a read.
START = struct.Struct("<qd")
STARTS_VARIABLE = "BENCHMARK_STARTS"
SLEEP_VARIABLE = "BENCHMARK_SLEEP"

_starts_file = Path(os.environ.get(STARTS_VARIABLE, ""))
_sleep_seconds = float(os.environ.get(SLEEP_VARIABLE, "0"))


class Job(NamedTuple):
    key: int
    at: float | None = None  # Unix time. None: now.
    interval: int | None = None
    keywords: dict[str, Any] | None = None  # More arguments for our `schedule`; `after` lists keys.


def record(key: int) -> None:
    """Append the job's start time to a file."""
    started = time.time()
    with _starts_file.open("ab", buffering=0) as starts:
        starts.write(START.pack(key, started))
    if _sleep_seconds:
        time.sleep(_sleep_seconds)
