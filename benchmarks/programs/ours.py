"""Scheduler Admin, through `jobs.api` alone. `manage.py` installs it and runs its nodes."""

from collections.abc import Callable
from typing import Any

import django
from django.db import connection, transaction

from benchmarks.job import Job
from benchmarks.programs import due_time

django.setup()

from jobs import api  # noqa: E402

_COMMAND = "Record"


@transaction.atomic
def load(jobs: list[Job]) -> None:
    ids: dict[int, int] = {}
    batch: dict[int, dict[str, Any]] = {}

    def flush() -> None:
        ids.update(zip(batch, api.schedule_many(list(batch.values())), strict=True))
        batch.clear()

    for job in jobs:
        arguments = _arguments(job)
        if earlier := arguments.get("after"):
            if any(key in batch for key in earlier):
                flush()  # A job has no id to wait on until it is saved.
            arguments["after"] = [ids[key] for key in earlier]
        batch[job.key] = arguments
    flush()


def _arguments(job: Job) -> dict[str, Any]:
    arguments = {
        "command": _COMMAND,
        "params": {"key": job.key},
        "start": due_time(job),
        "interval": job.interval,
    }
    return {name: value for name, value in arguments.items() if value is not None} | (job.keywords or {})


def caller() -> Callable[[int], object]:
    return lambda key: api.schedule(_COMMAND, {"key": key})


def broadcaster() -> Callable[[int], object]:
    connection.ensure_connection()
    return lambda key: api.broadcast(_COMMAND, {"key": key})
