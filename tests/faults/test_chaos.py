import subprocess
import sys

import pytest

from tests.support.cluster import ROOT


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
