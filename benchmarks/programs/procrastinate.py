"""Procrastinate on its psycopg pool and uvloop. It runs an ordinary function in a thread by itself."""

from collections.abc import Callable

import procrastinate
import uvloop
from procrastinate.types import JSONDict

from benchmarks.job import Job, record
from benchmarks.programs import announce_ready, database_url, options

_connections = options()["connections"]
_app = procrastinate.App(
    connector=procrastinate.PsycopgConnector(
        conninfo=database_url(), min_size=_connections, max_size=_connections
    )
)
_task = _app.task(name="record")(record)


def install() -> None:
    with _app.open():
        _app.schema_manager.apply_schema()


def load(jobs: list[Job]) -> None:
    with _app.open():
        arguments: list[JSONDict] = [{"key": job.key} for job in jobs]
        _task.batch_defer(*arguments)


def caller() -> Callable[[int], object]:
    _app.open()
    return lambda key: _task.defer(key=key)


def work() -> None:
    uvloop.run(_work())


async def _work() -> None:
    async with _app.open_async():
        announce_ready()
        await _app.run_worker_async(concurrency=options()["concurrency"])
