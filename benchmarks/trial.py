"""One measurement's world: a contender, a fresh database, a folder and its workers."""

import json
import os
import sqlite3
import subprocess
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import psycopg

from benchmarks.contenders import ROOT, Contender
from benchmarks.errors import TrialFailed
from benchmarks.job import STARTS_VARIABLE, Job
from benchmarks.processes import Worker
from benchmarks.programs import OPTIONS_VARIABLE
from benchmarks.starts import Starts

SQLITE_PREFIX = "sqlite:///"
_PATIENCE_SECONDS = 90


class Trial:
    def __init__(self, contender: Contender, url: str, folder: Path) -> None:
        self.contender = contender
        self.url = url
        self.folder = folder
        self.starts = Starts(folder / "starts")
        self.workers: list[Worker] = []
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("SCHEDULER_")},
            **contender.environment,
            "PYTHONPATH": str(ROOT),
            "DATABASE_URL": url,
            "SCHEDULER_DATA_DIR": str(folder / "data"),
            STARTS_VARIABLE: str(self.starts.path),
            OPTIONS_VARIABLE: json.dumps(contender.options),
        }

    @cached_property
    def _connection(self) -> Any:
        if self.contender.on_sqlite:
            return sqlite3.connect(self.url.removeprefix(SQLITE_PREFIX), isolation_level=None)
        return psycopg.connect(self.url, autocommit=True)

    def execute(self, statement: str) -> None:
        self._connection.execute(statement)

    def value(self, query: str) -> Any:
        return self._connection.execute(query).fetchall()[0][0]

    def act(self, action: str, argument: object = None) -> str:
        """Do one of `benchmarks.programs`' actions in a process of its own, and return what it printed."""
        return self.run(self.contender.command_line(action), argument)

    def run(self, command_line: list[str], argument: object = None) -> str:
        result = subprocess.run(
            command_line,
            input=json.dumps(argument),
            env=self.environment,
            cwd=self.folder,
            capture_output=True,
            text=True,
            check=False,
        )
        if result.returncode != 0:
            raise TrialFailed(f"`{command_line[-1]}` failed:\n{result.stderr[-2000:]}")
        return result.stdout

    def load(self, jobs: list[Job]) -> None:
        self.act("load", jobs)

    def settle(self, *, analyze: bool = True) -> None:
        """Finish the housekeeping that loading caused, so that none of it falls into the measurement."""
        if analyze:
            self.execute("ANALYZE")
        if not self.contender.on_sqlite:
            self.execute("CHECKPOINT")

    def start_workers(self, count: int = 1) -> None:
        for number in range(count):
            log = self.folder / f"worker-{number}.log"
            self.workers.append(Worker(self.contender.command_line("work"), self.environment, log))
        self._wait("workers were not ready", count, lambda: sum(w.is_ready() for w in self.workers))

    def wait_for_starts(self, count: int) -> None:
        self._wait("jobs had not started", count, self.starts.count)

    def wait_for_results(self, count: int) -> float:
        """The moment at which the last of `count` results was seen to be committed.

        Until the last job starts, only a file's size is watched, so the database is left undisturbed.
        """
        self.wait_for_starts(count)
        self._wait("results were not saved", count, lambda: count - self.value(self.contender.count_unsaved))
        return time.time()

    def _wait(self, complaint: str, goal: int, progress: Callable[[], int]) -> None:
        last, deadline = None, 0.0
        while (reached := progress()) < goal:
            if reached != last:
                last, deadline = reached, time.monotonic() + _PATIENCE_SECONDS
            elif time.monotonic() > deadline:
                raise TrialFailed(f"{goal - reached} of {goal} {complaint}:\n{self.workers[0].log_end()}")
            for worker in self.workers:
                worker.check_alive()
            # Look rarely while much is left, and every millisecond near the end.
            time.sleep(max(0.001, 0.05 * (1 - reached / goal)))

    def stop_workers(self) -> None:
        while self.workers:
            self.workers.pop().stop()

    def close(self) -> None:
        self.stop_workers()
        if "_connection" in vars(self):
            self._connection.close()
