"""Commands that only some of the nodes in this folder's tests load."""

import time

from jobs.api import Run, broadcast, check, command
from jobs.node import slots
from tests.support.commands import note

slots.CHECK_SECONDS = 3


@command("Newer")
def newer(run: Run):
    pass


@command("Flush")
def flush(run: Run, log: str, here: bool = False):
    if here:
        note(run, log, "flush")
    else:
        broadcast(flush, {"log": log, "here": True})


@check("Hangs")
def hangs(run: Run) -> bool:
    time.sleep(600)
    return True


@check("Noted")
def noted(run: Run) -> bool:
    note(run, run.params["log"], "check")
    return True
