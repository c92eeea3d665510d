"""Changes jobs through each interface, and prints the milliseconds that each action took."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from datetime import timedelta
from functools import partial
from typing import Any

from benchmarks.contenders import ROOT
from benchmarks.programs.pages import signed_in  # Sets Django up.

# isort: split
from django.db import connection

from jobs import api
from jobs.domain.access import SCHEDULER
from jobs.models import Run
from jobs.store.cleaning import clean_history
from jobs.store.watching import plan_pending
from tests.console.pages import form_values

_JOB: dict[str, Any] = {
    "command": "Record",
    "params": {"key": 1},
    "start": "2400-01-01T00:00:00Z",
    "interval": 60,
}
_INSERT = """INSERT INTO schconfig (sccpathinfo, sccquery, sccstart, sccinterval)
             SELECT 'Record', 'key=1', '2400-01-01', 60 FROM generate_series(1, %s)"""
_UPDATE = "UPDATE schconfig SET sccinterval = 90 WHERE sccjobrefnum = %s"
_SINGLES, _BULKS = 15, 3
client = signed_in()


def milliseconds(action: Callable[[Any], object], arguments: Iterable[object]) -> float:
    times = []
    for argument in arguments:
        began = time.perf_counter()
        action(argument)
        times.append(1000 * (time.perf_counter() - began))
    return statistics.median(times)


def new_jobs(count: int = _SINGLES) -> list[int]:
    return api.schedule_many([_JOB] * count)


def post(address: str, fields: dict[str, Any]) -> None:
    if (status := client.post(address, fields).status_code) != 302:
        sys.exit(f"{address} answered {status}")


def call(method: str, address: str, body: object) -> None:
    response = client.generic(method, f"/api{address}", json.dumps(body), "application/json")
    if response.status_code >= 300:
        sys.exit(f"{address} answered {response.status_code}")


def manage(*arguments: object) -> None:
    command_line = [sys.executable, ROOT / "manage.py", "jobs", *map(str, arguments)]
    subprocess.run(command_line, check=True, stdout=subprocess.DEVNULL)


def run_sql(statement: str, value: int) -> None:
    """With the planning that a node then does."""
    connection.cursor().execute(statement, [value])
    while plan_pending():
        pass


def tick_and_pause(ids: list[int]) -> None:
    post("/jobs/act/?store=0", {"action": "pause", "job": ids})


def remove_oldest(count: int) -> None:
    """The made-up history has one run a second."""
    oldest = Run.objects.filter(store_id=0).earliest("started").started
    assert oldest
    clean_history(oldest + timedelta(seconds=count), SCHEDULER)


def main() -> dict[str, float]:
    form = form_values(client.get("/jobs/new/?store=0")) | {"command": "Record", "params.key": 1}
    actions: dict[str, tuple[Callable[[Any], object], Iterable[object]]] = {
        "Python: add": (lambda job: api.schedule(**job), [_JOB] * _SINGLES),
        "Python: add 10,000": (new_jobs, [10_000] * _BULKS),
        "Python: change": (partial(api.change, interval=90), new_jobs()),
        "Python: pause": (api.pause, new_jobs()),
        "Python: run now": (api.run_now, new_jobs()),
        "Python: delete": (api.delete, new_jobs()),
        "API: add": (partial(call, "POST", "/jobs"), [_JOB] * _SINGLES),
        "API: add 10,000": (partial(call, "POST", "/jobs/batch"), [{"jobs": [_JOB] * 10_000}] * _BULKS),
        "API: change": (lambda job: call("PATCH", f"/jobs/{job}", {"interval": 90}), new_jobs()),
        "API: pause": (lambda job: call("POST", f"/jobs/{job}/pause", {}), new_jobs()),
        "page: add": (partial(post, "/jobs/new/?store=0"), [form] * _SINGLES),
        "page: pause": (tick_and_pause, [[job] for job in new_jobs()]),
        "page: pause 50": (tick_and_pause, [new_jobs(50) for _ in range(_BULKS)]),
        "command line: add": (partial(manage, "add", "Record"), ["key=1"] * _BULKS),
        "command line: pause": (partial(manage, "pause"), new_jobs(_BULKS)),
        "SQL: add": (partial(run_sql, _INSERT), [1] * _SINGLES),
        "SQL: add 10,000": (partial(run_sql, _INSERT), [10_000] * _BULKS),
        "SQL: change": (partial(run_sql, _UPDATE), new_jobs()),
        "CleanJob: remove 100,000 runs": (remove_oldest, [100_000]),
    }
    return {name: milliseconds(*work) for name, work in actions.items()}


if __name__ == "__main__":
    json.dump(main(), sys.stdout)
