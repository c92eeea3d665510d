"""A scenario's figures round by round, and the medians and ratios drawn from them."""

import math
import operator
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from benchmarks.scenario import Comparison, Figures, Scenario

_RELATIONS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}


@dataclass(frozen=True)
class Spread:
    median: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Sequence[float]) -> "Spread":
        return cls(statistics.median(values), min(values), max(values))


@dataclass(frozen=True)
class Verdict:
    comparison: Comparison
    spread: Spread
    met: bool | None  # None where there is no target.


@dataclass
class Results:
    scenario: Scenario
    rounds: list[dict[str, Figures]] = field(default_factory=list)  # Each by case.
    failures: list[str] = field(default_factory=list)

    def figures(self) -> dict[str, dict[str, Spread]]:
        """By case, then by measure."""
        spreads = {}
        for case in self.scenario.cases:
            if trials := [by_case[case.label] for by_case in self.rounds if case.label in by_case]:
                spreads[case.label] = {name: Spread.of([t[name] for t in trials]) for name in trials[0]}
        return spreads

    def verdicts(self) -> Iterator[Verdict]:
        for comparison in self.scenario.comparisons:
            if values := list(self._compared(comparison)):
                spread, target = Spread.of(values), comparison.target
                met = _RELATIONS[target[0]](spread.median, target[1]) if target else None
                yield Verdict(comparison, spread, met)

    def _compared(self, comparison: Comparison) -> Iterator[float]:
        # Ratios are taken within a round, so a slow spell of the machine weighs on both sides.
        for by_case in self.rounds:
            if comparison.case not in by_case:
                continue
            figure = by_case[comparison.case][comparison.measure]
            if comparison.against is None:
                yield figure
            elif comparison.against in by_case:
                other = by_case[comparison.against][comparison.measure]
                yield figure / other if other else math.inf
