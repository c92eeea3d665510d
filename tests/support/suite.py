"""What `scripts/test` runs: the static checks, then the tests on each database."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.postgres import Postgres, find_binaries

CHECKS = {
    "ruff check": ["ruff", "check", "--quiet", "."],
    "ruff format": ["ruff", "format", "--check", "--quiet", "."],
    "mypy": ["mypy"],
    "import layers": ["lint-imports", "--no-logo"],
    "migrations": [
        "python",
        "manage.py",
        "makemigrations",
        "--check",
        "--dry-run",
        "--settings=tests.settings",
    ],
}
# More workers than cores, as many tests only wait for real processes. A file's tests may share a node.
PYTEST = ["pytest", "--quiet", "-rfEs", "--numprocesses=4", "--dist=loadfile"]
PROGRAMS = {
    "the browser tests": "chromium",
    "the PgBouncer tests": "pgbouncer",
    "the reverse proxy tests": "nginx",
    "the clock tests": "faketime",
    "the SQLite backup test": "sqlite3",
    "the API's shell samples": "jq",
}
# Debian keeps pgbouncer and nginx off an ordinary user's PATH.
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath), "/usr/sbin"])


def run(name, command, database_url=""):
    print(f"\n== {name}", flush=True)
    began = time.monotonic()
    environment = os.environ | {"PATH": PATH, "TEST_DATABASE_URL": database_url}
    return name, subprocess.call(command, env=environment), time.monotonic() - began


def main(arguments):
    skipped = [
        f"{tests}: {program} is not installed"
        for tests, program in PROGRAMS.items()
        if not shutil.which(program, path=PATH)
    ]
    checks = [run(name, command) for name, command in CHECKS.items()]
    passes = [run("tests on SQLite", PYTEST + arguments)]
    if find_binaries():
        with Postgres(durable=False) as server:
            passes.append(run("tests on PostgreSQL", PYTEST + arguments, server.url()))
    else:
        skipped.append("the tests on PostgreSQL: its server is not installed")
    # Arguments may well pick tests that belong to one pass alone.
    passes = [each for each in passes if each[1] != pytest.ExitCode.NO_TESTS_COLLECTED] or passes

    print("\n== Summary")
    for name, status, seconds in checks + passes:
        print(f"{'FAILED' if status else 'ok':8}{name} ({seconds:.0f} s)")
    for what in skipped:
        print(f"SKIPPED {what}")
    if skipped and os.environ.get("CI"):
        return "Under CI a skip is a failure."
    return int(any(status for _, status, _ in checks + passes))


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
