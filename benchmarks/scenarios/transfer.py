"""Importing, exporting, applying and listing many jobs, from the command line."""

import subprocess
import sys
import time
from functools import partial

from benchmarks.bench import Bench
from benchmarks.contenders import OURS, ROOT, Contender
from benchmarks.errors import TrialFailed
from benchmarks.scenario import Case, Comparison, Figures, Scenario
from benchmarks.trial import Trial

_STEPS = (
    "s to import",
    "s to export",
    "s to apply, none changed",
    "s to apply, all changed",
    "s to apply, all new",
)


def _timed(trial: Trial, *arguments: str, given: str = "", expect: str = "") -> tuple[float, str]:
    began = time.monotonic()
    result = subprocess.run(
        [sys.executable, str(ROOT / "manage.py"), *arguments],
        input=given,
        env=trial.environment,
        cwd=trial.folder,
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode or expect not in result.stdout:
        raise TrialFailed(f"`{' '.join(arguments)}` failed:\n{result.stdout[-500:]}{result.stderr[-2000:]}")
    return time.monotonic() - began, result.stdout


def _transfer(bench: Bench, contender: Contender, size: int) -> Figures:
    rows = (f"{key},Record,key={key},2025-01-14-05.00.{key % 60:02}.000000,3600\n" for key in range(size))
    table = "SCCJOBREFNUM,SCCPATHINFO,SCCQUERY,SCCSTART,SCCINTERVAL\n" + "".join(rows)
    with bench.trial(contender) as trial:
        imported, _ = _timed(
            trial, "jobs", "import", "-", "--activate", given=table, expect=f"Imported {size:,}"
        )
        exported, text = _timed(trial, "jobs", "export")
        same, _ = _timed(trial, "jobs", "apply", "-", given=text, expect=f"{size:,} unchanged")
        edited = text.replace('"1h"', '"2h"')
        changed, _ = _timed(trial, "jobs", "apply", "-", given=edited, expect=f"{size:,} changed")
        listed = min(_timed(trial, "jobs", "list", expect="Record")[0] for _ in range(3))
        start_up = min(_timed(trial, "diffsettings")[0] for _ in range(3))
    with bench.trial(contender) as trial:
        added, _ = _timed(trial, "jobs", "apply", "-", given=text, expect=f"{size:,} added")
    figures = dict(zip(_STEPS, (imported, exported, same, changed, added), strict=True))
    return figures | {"s to list": listed, "s for Django to start": start_up}


_SMALL, _LARGE = (Case(f"{size:,} jobs", OURS, partial(_transfer, size=size)) for size in (10_000, 100_000))

TRANSFER = Scenario(
    "transfer",
    "Importing, exporting, applying and listing, with the command's start-up",
    [_SMALL, _LARGE],
    [
        *(Comparison(_LARGE.label, step, _SMALL.label, ("at most", 12)) for step in _STEPS),
        Comparison(_LARGE.label, "s to list", _SMALL.label),
    ],
)
