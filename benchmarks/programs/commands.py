"""The commands that our nodes run, named in SCHEDULER_MODULES."""

from benchmarks.job import record
from jobs.api import Run, check, command


@command("Record")
def plain(run: Run, key: int) -> None:
    """Note the start."""
    record(key)


@command("RecordAndPrint")
def printing(run: Run, key: int) -> None:
    """Note the start and print 1 KB."""
    record(key)
    print("x" * 1023)


@command("RecordAndFail")
def failing(run: Run, key: int) -> None:
    """Note the start and raise."""
    record(key)
    raise RuntimeError("This job fails on purpose.")


@check("AlwaysYes")
def always_yes(run: Run) -> bool:
    """Let every job run."""
    return True
