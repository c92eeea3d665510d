"""What each feature costs beside our plain drain, and whether that cost grows with size."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from benchmarks.bench import Bench, Filler
from benchmarks.contenders import HOST, OURS, Contender, count_our_runs
from benchmarks.errors import TrialFailed
from benchmarks.job import Job
from benchmarks.scenario import Case, Comparison, Figures, Scenario
from benchmarks.scenarios.drain import RATE, drain
from benchmarks.trial import Trial
from benchmarks.workloads import DRAIN_SIZE, due

_STORE = 1
_POOLS = [f"pool{number}" for number in range(20)]
_BROADCAST_NODES = 10


@dataclass(frozen=True)
class _Feature:
    name: str
    jobs: Callable[[int], list[Job]]
    size: int = DRAIN_SIZE
    contender: Contender = OURS
    fill: Filler | None = None

    def case(self, divisor: int = 1) -> Case:
        size = self.size // divisor

        def measure(bench: Bench, contender: Contender) -> Figures:
            with bench.trial(contender, self.fill) as trial:
                return drain(trial, self.jobs(size))

        return Case(f"{self.name}, {size:,}", self.contender, measure)


def _open_store(trial: Trial) -> None:
    for statement in (
        f"INSERT INTO storeent (storeent_id, identifier) VALUES ({_STORE}, 'Benchmark')",
        f"INSERT INTO schcmd (schcmd_id, storeent_id, pathinfo) VALUES (-100, {_STORE}, 'Record')",
        "INSERT INTO chkcmd (chkcmd_id, storeent_id, displayname, interfacename)"
        f" VALUES (-100, {_STORE}, 'AlwaysYes', 'AlwaysYes')",
        "INSERT INTO chkarrang (chkcmd_id, schcmd_id) VALUES (-100, -100)",
    ):
        trial.execute(statement)


def _in_pools(count: int) -> list[Job]:
    return [Job(key, keywords={"pool": _POOLS[key % len(_POOLS)]}) for key in range(count)]


def _mixed_priorities(count: int) -> list[Job]:
    return [Job(key, keywords={"priority": 1 + key % 10}) for key in range(count)]


def _same_cron_minute(count: int) -> list[Job]:
    """Hourly jobs whose minute has just passed, so nobody waits for the clock."""
    last = datetime.now(UTC) - timedelta(minutes=1)
    start = (last - timedelta(minutes=2)).timestamp()
    return [
        Job(key, start, keywords={"cron": f"{last.minute} * * * *", "timezone": "UTC"})
        for key in range(count)
    ]


def _chain(count: int) -> list[Job]:
    return [Job(0), *(Job(key, keywords={"after": [key - 1]}) for key in range(1, count))]


def _dependants(count: int) -> list[Job]:
    return [Job(0), *(Job(key, keywords={"after": [0]}) for key in range(1, count + 1))]


def _broadcast(bench: Bench, contender: Contender) -> Figures:
    with bench.trial(contender) as trial:
        trial.start_workers(_BROADCAST_NODES)
        [called] = json.loads(trial.act("broadcast", [0]))
        trial.wait_for_results(_BROADCAST_NODES)
        trial.stop_workers()
        starts = trial.starts.exactly_once([0] * _BROADCAST_NODES)
        if trial.value("SELECT count(*) FROM schbrdcst WHERE jobstate = 'C'") != _BROADCAST_NODES:
            raise TrialFailed("Not every node recorded a success.")
    return {"ms from the call to the last start": 1000 * (starts[0] - called)}


_PLAIN = _Feature("plain", due)
_FEATURES = [
    _Feature("store jobs with a check", lambda n: due(n, store=_STORE, check="AlwaysYes"), fill=_open_store),
    _Feature("20 pools of one slot", _in_pools, contender=OURS.using(pools=dict.fromkeys(_POOLS, 1))),
    _Feature("pinned to the host", lambda n: due(n, host=HOST)),
    _Feature("mixed priorities", _mixed_priorities),
    _Feature("printing 1 KB", lambda n: due(n, command="RecordAndPrint")),
    _Feature(
        "failing",
        lambda n: due(n, command="RecordAndFail"),
        contender=replace(OURS, count_saved=count_our_runs("CF")),
    ),
    _Feature("cron, in one minute", _same_cron_minute),
    _Feature("a chain", _chain, size=1000),
    _Feature("dependants of one job", _dependants, size=1000),
]
_BROADCASTER = replace(
    OURS.using(pools={"default": 1}), count_unsaved="SELECT count(*) FROM schbrdcst WHERE jobstate = 'R'"
)

FEATURES = Scenario(
    "features",
    "Our drain rate with each feature, at full size and at a tenth",
    [
        *(feature.case(divisor) for feature in [_PLAIN, *_FEATURES] for divisor in (1, 10)),
        Case(f"a broadcast to {_BROADCAST_NODES} nodes", _BROADCASTER, _broadcast),
    ],
    [
        *(Comparison(feature.case().label, RATE, _PLAIN.case().label) for feature in _FEATURES),
        *(Comparison(feature.case().label, RATE, feature.case(10).label) for feature in [_PLAIN, *_FEATURES]),
    ],
)
