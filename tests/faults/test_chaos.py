import subprocess
import sys

import pytest

from tests.chaos.__main__ import arguments
from tests.support.cluster import ROOT
from tests.support.samples import samples


@pytest.mark.postgres
def test_a_short_chaos_run_with_every_kind_of_fault_finds_no_violation():
    command = [
        sys.executable,
        "-m",
        "tests.chaos",
        "--faults",
        "11",
        "--seed",
        "1",
        "--rate",
        "50",
        "--pause",
        "0.2",
    ]

    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)

    assert result.returncode == 0 and result.stdout.endswith("\n0 violations.\n"), (
        result.stdout + result.stderr
    )


def test_the_long_runs_in_the_manual_ask_for_what_it_says():
    lines = [line for line in samples("reliability.md", "sh") if "tests.chaos" in line]

    night, soak = (arguments(line.split()[3:]) for line in lines)

    assert (night.faults, night.runs, soak.faults, soak.minutes) == (1000, 100_000, 0, 60)
