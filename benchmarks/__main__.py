"""Run scenarios on a throwaway PostgreSQL, and print each figure's median with its lowest and highest round.

The peers come from `pip install -r benchmarks/requirements.txt`. The exit status is 1 if a trial failed;
a missed target is only reported.
"""

import argparse
import json
import sys
from pathlib import Path
from textwrap import shorten

import psycopg

from benchmarks import contenders, report
from benchmarks.bench import Bench
from benchmarks.errors import TrialFailed
from benchmarks.results import Results
from benchmarks.scenario import Case, Figures, Scenario
from benchmarks.scenarios import SCENARIOS
from tests.support.postgres import Postgres


def parse_arguments() -> argparse.Namespace:
    names = [contender.name for contender in contenders.ALL]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("scenarios", nargs="*", help=f"default: all of {', '.join(SCENARIOS)}")
    parser.add_argument("--rounds", type=int, default=3, metavar="N", help="default: %(default)s")
    parser.add_argument("--only", default=",".join(names), metavar="NAMES", help="default: %(default)s")
    parser.add_argument("--case", default="", metavar="TEXT", help="only cases whose label contains this")
    parser.add_argument("--json", type=Path, metavar="FILE", help="save the figures too")
    arguments = parser.parse_args()
    arguments.only = arguments.only.split(",")
    for given, known in ((arguments.scenarios, list(SCENARIOS)), (arguments.only, names)):
        if unknown := [name for name in given if name not in known]:
            parser.error(f"unknown name {unknown[0]!r}; choose from {', '.join(known)}")
    if arguments.rounds < 1:
        parser.error("--rounds must be 1 or more")
    return arguments


def run(bench: Bench, scenario: Scenario, cases: list[Case], rounds: int) -> Results:
    results = Results(scenario)
    for number in range(1, rounds + 1):
        by_case: dict[str, Figures] = {}
        # The order alternates, so that nobody always follows the same neighbour.
        for case in cases if number % 2 else reversed(cases):
            try:
                figures = by_case[case.label] = case.measure(bench, case.contender)
                outcome = "; ".join(f"{report.number(value)} {measure}" for measure, value in figures.items())
                outcome = shorten(outcome, 200)
            except TrialFailed as failure:
                outcome = str(failure)
                results.failures.append(f"{case.label}: {failure}")
            print(f"[{scenario.name} {number}/{rounds}] {case.label}: {outcome}", file=sys.stderr)
        results.rounds.append(by_case)
    return results


def main() -> int:
    arguments = parse_arguments()
    all_results = []
    with Postgres() as server:
        with psycopg.connect(server.url()) as connection:
            version = connection.info.parameter_status("server_version") or ""
        bench = Bench(server)
        for name in arguments.scenarios or SCENARIOS:
            scenario = SCENARIOS[name]
            cases = [
                c for c in scenario.cases if c.contender.name in arguments.only and arguments.case in c.label
            ]
            if not cases:
                continue
            all_results.append(run(bench, scenario, cases, arguments.rounds))
            print(report.as_text(all_results[-1]), end="\n\n", flush=True)
            if arguments.json:  # After each scenario, so that an interrupted run keeps what it measured.
                arguments.json.write_text(json.dumps(report.as_json(all_results, version), indent=2) + "\n")
    return 1 if any(results.failures for results in all_results) else 0


if __name__ == "__main__":
    sys.exit(main())
