"""The code that runs inside each contender's own processes, one module a contender."""

import json
import os
from datetime import UTC, datetime
from typing import Any

from benchmarks.job import Job

OPTIONS_VARIABLE = "BENCHMARK_OPTIONS"
READY = "is ready"


def database_url() -> str:
    return os.environ["DATABASE_URL"]


def options() -> dict[str, Any]:
    """The settings that `benchmarks.contenders` chose for this trial."""
    return dict(json.loads(os.environ[OPTIONS_VARIABLE]))


def due_time(job: Job) -> datetime | None:
    return None if job.at is None else datetime.fromtimestamp(job.at, UTC)


def announce_ready() -> None:
    print(f"The worker {READY}", flush=True)
