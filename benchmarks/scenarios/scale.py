"""Whether our drain rate holds in a large database, and when the planner is misinformed."""

from functools import partial

from benchmarks import workloads
from benchmarks.bench import Bench, Filler
from benchmarks.contenders import OURS, Contender
from benchmarks.history import add_history
from benchmarks.scenario import Case, Comparison, Figures, Scenario
from benchmarks.scenarios.drain import RATE, drain, plain
from benchmarks.trial import Trial


def _many_due(bench: Bench, contender: Contender) -> Figures:
    with bench.trial(contender) as trial:
        return drain(trial, workloads.due(workloads.CROWD_SIZE))


def _filled(bench: Bench, contender: Contender, fill: Filler) -> Figures:
    with bench.trial(contender, fill) as trial:
        return drain(trial, workloads.due())


def _long_history(trial: Trial) -> None:
    add_history(trial, 5_000_000)


def crowd_not_due(trial: Trial) -> None:
    trial.load(workloads.not_due())


def _crowd_elsewhere(trial: Trial) -> None:
    trial.load(workloads.for_other_hosts())


def _misinformed(bench: Bench, contender: Contender, stale: bool) -> Figures:
    """Among 100,000 jobs not due, where a bad plan shows. Stale statistics know of ten jobs and no run."""
    crowd = workloads.not_due()
    with bench.trial(contender) as trial:
        for table in trial.value("SELECT array_agg(relname::text) FROM pg_stat_user_tables"):
            trial.execute(f'ALTER TABLE "{table}" SET (autovacuum_enabled = off)')
        trial.load(crowd[:10])
        trial.settle(analyze=stale)
        trial.load(crowd[10:])
        return drain(trial, workloads.due(), analyze=False)


_VARIANTS = [
    Case("100,000 due", OURS, _many_due),
    Case("5 million runs of history", OURS, partial(_filled, fill=_long_history)),
    Case("100,000 not due", OURS, partial(_filled, fill=crowd_not_due)),
    Case("100,000 for other hosts", OURS, partial(_filled, fill=_crowd_elsewhere)),
    Case("stale statistics", OURS, partial(_misinformed, stale=True)),
    Case("missing statistics", OURS, partial(_misinformed, stale=False)),
]

SCALE = Scenario(
    "scale",
    "Our drain rate in a large database",
    [Case("plain", OURS, plain), *_VARIANTS],
    [Comparison(case.label, RATE, "plain", ("at least", 0.8)) for case in _VARIANTS],
)
