"""What more nodes bring, and what a run costs the database."""

import time
from functools import partial

from benchmarks.bench import Bench
from benchmarks.contenders import OURS, Contender
from benchmarks.job import SLEEP_VARIABLE, Job
from benchmarks.scenario import Case, Comparison, Figures, Scenario
from benchmarks.scenarios.drain import RATE, rate
from benchmarks.scenarios.punctuality import check_in_time

# Sleeping jobs leave the CPU free, so that one machine can stand in for many.
_SLEEP_SECONDS = 0.1
_RUNS_A_SLOT = 50


def _cluster(bench: Bench, contender: Contender, nodes: int) -> Figures:
    slots = nodes * sum(contender.options["pools"].values())
    with bench.trial(contender) as trial:
        trial.environment[SLEEP_VARIABLE] = str(_SLEEP_SECONDS)
        trial.start_workers(nodes)
        # The jobs fall due after loading, which is then no part of the database's CPU.
        due = time.time() + 4 + nodes / 4
        jobs = [Job(key, due) for key in range(slots * _RUNS_A_SLOT)]
        trial.load(jobs)
        trial.settle()
        check_in_time(due)
        time.sleep(max(0, due - 0.2 - time.time()))
        before = bench.database_cpu_seconds()
        runs_a_second = rate(trial, jobs)
        database_cpu = bench.database_cpu_seconds() - before
    return {
        RATE: runs_a_second,
        "% of the slots' capacity": 100 * runs_a_second * _SLEEP_SECONDS / slots,
        "database CPU ms a run": 1000 * database_cpu / len(jobs),
    }


_CLUSTERS = [Case(f"{nodes} nodes", OURS, partial(_cluster, nodes=nodes)) for nodes in (2, 4, 16)]

GROWTH = Scenario(
    "growth",
    "Nodes of 10 slots, with jobs that sleep for 100 ms",
    [Case("1 node", OURS, partial(_cluster, nodes=1)), *_CLUSTERS],
    [Comparison(case.label, RATE, "1 node") for case in _CLUSTERS],
)
