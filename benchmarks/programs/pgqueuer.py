"""PgQueuer on asyncpg and uvloop, its fastest pair, with its default (durable) tables."""

import signal
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import asyncpg
import pgqueuer
import uvloop

from benchmarks.job import Job, record
from benchmarks.programs import announce_ready, database_url, options

_ENTRYPOINT = "record"
_loop = uvloop.new_event_loop()


async def _connect() -> pgqueuer.Queries:
    return pgqueuer.Queries(pgqueuer.AsyncpgDriver(await asyncpg.connect(database_url())))


_queries = _loop.run_until_complete(_connect())


def install() -> None:
    _loop.run_until_complete(_queries.install())


def load(jobs: list[Job]) -> None:
    # It takes delays from the database's now(), so one short statement a job keeps due times exact.
    for job in jobs:
        if job.at is not None:
            delay = timedelta(seconds=job.at - time.time())
            _loop.run_until_complete(_queries.enqueue(_ENTRYPOINT, b"%d" % job.key, execute_after=delay))
    payloads: list[bytes | None] = [b"%d" % job.key for job in jobs if job.at is None]
    if count := len(payloads):
        _loop.run_until_complete(_queries.enqueue([_ENTRYPOINT] * count, payloads, [0] * count))


def caller() -> Callable[[int], object]:
    return lambda key: _loop.run_until_complete(_queries.enqueue(_ENTRYPOINT, b"%d" % key))


def work() -> None:
    _loop.run_until_complete(_work())


async def _work() -> None:
    settings = options()
    manager = pgqueuer.QueueManager(_queries)
    threads = ThreadPoolExecutor(settings["threads"])

    # Entry points must be async, so an ordinary function goes to a thread.
    @manager.entrypoint(_ENTRYPOINT)
    async def run_in_thread(job: pgqueuer.Job) -> None:
        await _loop.run_in_executor(threads, record, int(job.payload or b""))

    _loop.add_signal_handler(signal.SIGTERM, manager.shutdown.set)
    announce_ready()
    await manager.run(batch_size=settings["batch_size"], max_concurrent_tasks=settings["in_flight"])
