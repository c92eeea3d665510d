"""Results as text and as JSON."""

import os
import platform
from dataclasses import asdict
from importlib import metadata
from typing import Any

from benchmarks import contenders
from benchmarks.results import Results, Spread, Verdict


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def as_text(results: Results) -> str:
    figures = [
        (label, f"{_spread(spread)} {measure}")
        for label, spreads in results.figures().items()
        for measure, spread in spreads.items()
    ]
    rows = figures + [_verdict_row(verdict) for verdict in results.verdicts()]
    width = max((len(label) for label, _ in rows), default=0)
    return "\n".join(
        [
            f"{results.scenario.name}: {results.scenario.title}",
            *(f"  {label:{width}}  {text}" for label, text in rows),
            *(f"  FAILED {failure.splitlines()[0]}" for failure in results.failures),
        ]
    )


def _spread(spread: Spread, unit: str = "") -> str:
    extremes = f" ({number(spread.low)} to {number(spread.high)})" if spread.low != spread.high else ""
    return f"{number(spread.median)}{unit}{extremes}"


def _verdict_row(verdict: Verdict) -> tuple[str, str]:
    comparison = verdict.comparison
    label, unit = (
        (f"{comparison.case} / {comparison.against}", "x") if comparison.against else (comparison.case, "")
    )
    text = f"{comparison.measure}: {_spread(verdict.spread, unit)}"
    if comparison.target:
        relation, bound = comparison.target
        text += f"; target {relation} {bound:g}{unit}: {'met' if verdict.met else 'MISSED'}"
    return label, text


def as_json(all_results: list[Results], server_version: str) -> dict[str, Any]:
    peers = {contender.name for contender in contenders.ALL}
    return {
        "machine": {"system": platform.system(), "processor": platform.machine(), "cores": os.cpu_count()},
        "versions": {
            "python": platform.python_version(),
            "postgresql": server_version,
            **{
                found.name: found.version for found in metadata.distributions() if found.name.lower() in peers
            },
        },
        "scenarios": {results.scenario.name: _scenario_json(results) for results in all_results},
    }


def _scenario_json(results: Results) -> dict[str, Any]:
    return {
        "title": results.scenario.title,
        "settings": {case.label: case.contender.options for case in results.scenario.cases},
        "rounds": results.rounds,
        "figures": {
            label: {measure: asdict(spread) for measure, spread in spreads.items()}
            for label, spreads in results.figures().items()
        },
        "comparisons": [asdict(verdict) for verdict in results.verdicts()],
        "failures": results.failures,
    }
