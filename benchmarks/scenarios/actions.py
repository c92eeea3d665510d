"""What a change takes through each interface, in a large database and in a tenth of it."""

import json
import sys
from functools import partial

from benchmarks.bench import Bench, Filler
from benchmarks.busy_site import SITES
from benchmarks.contenders import OURS, Contender
from benchmarks.scenario import Case, Figures, Scenario


def _measure(bench: Bench, contender: Contender, fill: Filler) -> Figures:
    with bench.trial(contender, fill) as trial:
        found = json.loads(trial.run([sys.executable, "-m", "benchmarks.programs.actions"]))
    return {f"ms for {action}": milliseconds for action, milliseconds in found.items()}


ACTIONS = Scenario(
    "actions",
    "Changes through each interface, with 50 runs of history a job",
    [Case(label, OURS, partial(_measure, fill=fill)) for label, fill in SITES.items()],
)
