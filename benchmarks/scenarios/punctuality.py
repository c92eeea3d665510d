"""How long after its time, or after the call that made it, a job starts."""

import json
import random
import statistics
import time
from collections.abc import Sequence

from benchmarks import workloads
from benchmarks.bench import Bench
from benchmarks.contenders import APSCHEDULER, DJANGO_Q, OURS, PGQUEUER, PROCRASTINATE, Contender
from benchmarks.errors import TrialFailed
from benchmarks.job import Job
from benchmarks.scenario import Comparison, Figures, Scenario, side_by_side
from benchmarks.trial import Trial

P50, P99, MISSED = "p50 ms", "p99 ms", "missed"
_WARM_UP = 20  # The first jobs pay for imports and connections, and are not timed.
_SAMPLE = 100
_STEADY_JOBS, _INTERVAL, _PERIODS = 10_000, 10, 3


def _percentiles(delays: Sequence[float]) -> Figures:
    if min(delays) < 0:
        raise TrialFailed(f"A job started {-min(delays) * 1000:.3f} ms before its time.")
    cuts = statistics.quantiles(delays, n=100, method="inclusive")
    return {P50: cuts[49] * 1000, P99: cuts[98] * 1000}


def check_in_time(first_due: float) -> None:
    if time.time() > first_due:
        raise TrialFailed("Setting up took so long that the first job was already due.")


def _start_with(trial: Trial, jobs: list[Job]) -> None:
    # Jobs come first, because a running APScheduler does not notice what another process adds.
    trial.load(jobs)
    trial.settle()
    trial.start_workers()


def _lateness(bench: Bench, contender: Contender) -> Figures:
    with bench.trial(contender) as trial:
        opening = time.time() + 5
        times = {_WARM_UP + number: opening + random.uniform(0, 10) for number in range(_SAMPLE)}
        jobs = workloads.due(_WARM_UP) + [Job(key, at) for key, at in times.items()]
        _start_with(trial, jobs)
        trial.wait_for_starts(_WARM_UP)
        check_in_time(opening)
        time.sleep(max(times.values()) - time.time())  # Stay off the CPU while jobs fall due.
        trial.wait_for_starts(len(jobs))
        trial.stop_workers()
        starts = trial.starts.exactly_once(job.key for job in jobs)
    return _percentiles([starts[key] - at for key, at in times.items()])


def _call_to_start(bench: Bench, contender: Contender) -> Figures:
    keys = list(range(_WARM_UP + _SAMPLE))
    with bench.trial(contender) as trial:
        trial.settle(analyze=False)
        trial.start_workers()
        calls = json.loads(trial.act("call", keys))
        trial.wait_for_starts(len(keys))
        trial.stop_workers()
        starts = trial.starts.exactly_once(keys)
    return _percentiles([starts[key] - calls[key] for key in keys[_WARM_UP:]])


def _steady(bench: Bench, contender: Contender) -> Figures:
    with bench.trial(contender) as trial:
        opening = time.time() + 15
        phases = {key: opening + random.uniform(0, _INTERVAL) for key in range(_STEADY_JOBS)}
        _start_with(trial, [Job(key, at, _INTERVAL) for key, at in phases.items()])
        check_in_time(opening)
        time.sleep(opening + _PERIODS * _INTERVAL + 2 - time.time())
        trial.stop_workers()
        starts = trial.starts.by_key()
    delays = [delay for key, at in phases.items() for delay in _delays(at, starts.get(key, []))]
    if not delays:
        raise TrialFailed("No job started.")
    return {**_percentiles(delays), MISSED: _STEADY_JOBS * _PERIODS - len(delays)}


def _delays(first_due: float, starts: list[float]) -> list[float]:
    """One job's lateness in each timed period in which it ran."""
    delays = dict(divmod(start - first_due, _INTERVAL) for start in starts)
    if len(delays) < len(starts) or min(delays, default=0) < 0:
        raise TrialFailed("A job started twice in one period, or before its time.")
    return [delay for period, delay in delays.items() if period < _PERIODS]


LATENESS = Scenario(
    "lateness",
    "Lateness of 100 jobs at random instants, on an idle node",
    side_by_side(_lateness, OURS, APSCHEDULER, PGQUEUER, DJANGO_Q),
    [
        Comparison("ours", P50, "apscheduler", ("at most", 0.5)),
        Comparison("ours", P99, "apscheduler", ("at most", 1)),
    ],
)
CALL_TO_START = Scenario(
    "call-to-start",
    "From the call that schedules a job to its start",
    side_by_side(_call_to_start, OURS, PGQUEUER, PROCRASTINATE, DJANGO_Q),
    [Comparison("ours", P50, "pgqueuer", ("at most", 1))],
)
STEADY = Scenario(
    "steady",
    "10,000 jobs, each every 10 s, phases spread",
    side_by_side(_steady, OURS, APSCHEDULER),
    [
        Comparison("ours", MISSED, target=("at most", 0)),
        Comparison("ours", P99, "apscheduler", ("at most", 1)),
    ],
)
