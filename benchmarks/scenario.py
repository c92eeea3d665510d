"""What a scenario is made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from benchmarks.bench import Bench
from benchmarks.contenders import Contender

Figures = dict[str, float]  # By measure, whose name includes its unit.
Measure = Callable[[Bench, Contender], Figures]


@dataclass(frozen=True)
class Case:
    label: str
    contender: Contender
    measure: Measure


@dataclass(frozen=True)
class Comparison:
    """A case's figure, divided by that of the case `against` if there is one, and the target for that."""

    case: str
    measure: str
    against: str | None = None
    target: tuple[Literal["at least", "at most", "under"], float] | None = None


@dataclass(frozen=True)
class Scenario:
    name: str
    title: str
    cases: Sequence[Case]
    comparisons: Sequence[Comparison] = ()


def side_by_side(measure: Measure, *contenders: Contender) -> list[Case]:
    return [Case(contender.name, contender, measure) for contender in contenders]
