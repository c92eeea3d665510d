"""APScheduler 3 with its jobs in PostgreSQL. It stores no results, so it has less to do than the others."""

import signal

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
from apscheduler.schedulers.background import BackgroundScheduler

from benchmarks.job import Job, record
from benchmarks.programs import announce_ready, database_url, due_time, options


def _start(*, paused: bool) -> BackgroundScheduler:
    store = SQLAlchemyJobStore(
        database_url().replace("postgresql:", "postgresql+psycopg:"),
        # Each of its transactions is one statement, so this only saves the BEGIN and COMMIT round trips.
        engine_options={"isolation_level": "AUTOCOMMIT"},
    )
    scheduler = BackgroundScheduler(
        jobstores={"default": store},
        executors={"default": ThreadPoolExecutor(options()["threads"])},
        job_defaults={"misfire_grace_time": None},  # By default it drops a run that is a second late.
        timezone="UTC",
    )
    scheduler.start(paused=paused)
    return scheduler


def install() -> None:
    _start(paused=True)


def load(jobs: list[Job]) -> None:
    scheduler = _start(paused=True)
    for job in jobs:
        if job.interval:
            scheduler.add_job(record, "interval", [job.key], seconds=job.interval, start_date=due_time(job))
        else:
            scheduler.add_job(record, "date", [job.key], run_date=due_time(job))


def work() -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
    scheduler = _start(paused=False)
    announce_ready()
    signal.sigwait({signal.SIGTERM})
    scheduler.shutdown()
