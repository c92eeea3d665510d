"""Who is measured: each one's settings, and how to see in its tables that it has finished."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

ROOT = Path(__file__).resolve().parent.parent
HOST = "benchmark"


@dataclass(frozen=True)
class Contender:
    name: str
    module: str  # In `benchmarks.programs`.
    options: Mapping[str, Any]
    count_unsaved: str  # SQL: started jobs whose result is not committed yet.
    count_saved: str | None  # SQL: results, by whoever keeps them.
    environment: Mapping[str, str] = field(default_factory=dict)
    on_sqlite: bool = False

    def using(self, **options: Any) -> Self:
        return replace(self, options={**self.options, **options})

    def command_line(self, action: str) -> list[str]:
        return [sys.executable, "-m", "benchmarks.programs", self.module, action]


class Ours(Contender):
    def command_line(self, action: str) -> list[str]:
        manage = [sys.executable, str(ROOT / "manage.py")]
        if action == "install":
            return [*manage, "migrate"]
        if action == "work":
            pools = [f"--pool={name}={slots}" for name, slots in self.options["pools"].items()]
            return [*manage, "runscheduler", "--host", HOST, *pools]
        return super().command_line(action)


def count_our_runs(*states: str) -> str:
    # Made-up history has negative keys, so that counting a trial's own runs stays cheap.
    listed = ", ".join(f"'{state}'" for state in states)
    return f"SELECT count(*) FROM schstatus WHERE scsinstrefnum > 0 AND scsstate IN ({listed})"


# Every setting at its default, one log line a run included. The peers log nothing.
OURS = Ours(
    name="ours",
    module="ours",
    options={"pools": {"default": 10}},
    count_unsaved=count_our_runs("R", "RF"),
    count_saved=count_our_runs("C"),
    environment={
        "DJANGO_SETTINGS_MODULE": "scheduler_admin.settings",
        "SCHEDULER_MODULES": "benchmarks.programs.commands",
    },
)
OURS_AT_BEST = OURS.using(pools={"default": 100})
OURS_ON_SQLITE = replace(OURS, on_sqlite=True)

# It allows batches of up to half the cap, and the largest was fastest. One connection beat a pool, and
# `max_concurrent_tasks` beat an entry point's `concurrency_limit`.
PGQUEUER = Contender(
    name="pgqueuer",
    module="pgqueuer",
    options={"in_flight": 10, "batch_size": 5, "threads": 10},
    count_unsaved="SELECT count(*) FROM pgqueuer",
    count_saved="SELECT count(*) FROM pgqueuer_log WHERE status = 'successful'",
)
# Batches of 25 to 1,000 and 1 to 100 threads were tried; 50 to 200 with 10 threads led, about level.
PGQUEUER_AT_BEST = PGQUEUER.using(in_flight=None, batch_size=50)

APSCHEDULER = Contender(
    name="apscheduler",
    module="apscheduler",
    options={"threads": 10},
    count_unsaved="SELECT count(*) FROM apscheduler_jobs",
    count_saved=None,
)

# It fetches one job at a time, so pools of 4 and 10 connections were no faster.
PROCRASTINATE = Contender(
    name="procrastinate",
    module="procrastinate",
    options={"concurrency": 10, "connections": 2},
    count_unsaved="SELECT count(*) FROM procrastinate_jobs WHERE status = 'doing'",
    count_saved="SELECT count(*) FROM procrastinate_jobs WHERE status = 'succeeded'",
)

# `bulk` of 10, 50 and 200 were about level. `poll` stays at 0.2 s: less would trade idle cost for latency.
DJANGO_Q = Contender(
    name="django-q2",
    module="django_q",
    options={"workers": 10, "bulk": 200},
    count_unsaved="SELECT count(*) FROM django_q_ormq",
    count_saved="SELECT count(*) FROM django_q_task WHERE success",
    environment={"DJANGO_SETTINGS_MODULE": "benchmarks.programs.django_q_settings"},
)

ALL = (OURS, PGQUEUER, APSCHEDULER, PROCRASTINATE, DJANGO_Q)
