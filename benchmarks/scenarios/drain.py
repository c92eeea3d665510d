"""How fast a backlog of due jobs is worked off."""

from benchmarks import contenders, workloads
from benchmarks.bench import Bench
from benchmarks.contenders import Contender
from benchmarks.errors import TrialFailed
from benchmarks.job import Job
from benchmarks.scenario import Comparison, Figures, Scenario, side_by_side
from benchmarks.trial import Trial

RATE = "runs/s"


def rate(trial: Trial, jobs: list[Job]) -> float:
    """From the first start to the last result committed, once the workers are at these jobs."""
    ended = trial.wait_for_results(len(jobs))
    trial.stop_workers()
    starts = trial.starts.exactly_once(job.key for job in jobs)
    if (query := trial.contender.count_saved) and (saved := trial.value(query)) != len(jobs):
        raise TrialFailed(f"{len(jobs)} jobs ran, but {saved} have the expected result.")
    return len(jobs) / (ended - min(starts.values()))


def drain(trial: Trial, jobs: list[Job], *, analyze: bool = True) -> Figures:
    trial.load(jobs)
    trial.settle(analyze=analyze)
    trial.start_workers()
    return {RATE: rate(trial, jobs)}


def plain(bench: Bench, contender: Contender) -> Figures:
    with bench.trial(contender) as trial:
        return drain(trial, workloads.due())


TEN_IN_FLIGHT = Scenario(
    "drain",
    "10,000 due one-off jobs, 10 in flight",
    side_by_side(plain, *contenders.ALL),
    [
        Comparison("ours", RATE, "pgqueuer", ("at least", 2)),
        Comparison("ours", RATE, "apscheduler"),
        Comparison("ours", RATE, "procrastinate"),
        Comparison("ours", RATE, "django-q2", ("at least", 10)),
    ],
)
AT_BEST = Scenario(
    "drain-best",
    "10,000 due one-off jobs, each contender at its best setting",
    side_by_side(plain, contenders.OURS_AT_BEST, contenders.PGQUEUER_AT_BEST),
    [Comparison("ours", RATE, "pgqueuer", ("at least", 1.25))],
)
ON_SQLITE = Scenario(
    "drain-sqlite",
    "10,000 due one-off jobs, 10 in flight, ours on SQLite",
    side_by_side(plain, contenders.OURS_ON_SQLITE, contenders.PGQUEUER),
    [Comparison("ours", RATE, "pgqueuer", ("at least", 1))],
)
