"""The jobs of a chaos run. They keep their own log in the working folder, and find their own overlaps."""

import fcntl
import json
import os
import subprocess
import time
from pathlib import Path

from jobs.api import Run, check, command

LOG = Path("events.log")


def note(run, event, **details):
    line = {"event": event, "job": run.job_id, "run": run.run_id, "attempt": run.attempt}
    line |= {"due": run.due.timestamp(), "at": time.time(), "node": os.environ["PGAPPNAME"], **details}
    with LOG.open("a") as file:
        file.write(json.dumps(line) + "\n")


@command("Chaos")
def chaos(run: Run, seconds: float = 0, child: bool = False, fail: int = 0, crash: int = 0):
    note(run, "start")
    # The kernel holds this lock for exactly as long as any process of the run lives.
    with Path("locks", str(run.job_id)).open("a+") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            print(os.getpid(), file=lock, flush=True)
        except BlockingIOError:
            lock.seek(0)
            note(run, "overlap", holder=int(["0", *lock.read().split()][-1]))
        if child:
            subprocess.run(["sleep", str(seconds)], pass_fds=[lock.fileno()], start_new_session=True)
        elif seconds:
            print("working")
            time.sleep(seconds)
    if run.attempt <= crash:
        os._exit(9)
    if run.attempt <= fail:
        note(run, "raise")
        raise RuntimeError("as planned")
    note(run, "return")


@command("Everywhere")
def everywhere(run: Run):
    note(run, "broadcast")
    time.sleep(0.2)


@check("Willing")
def willing(run: Run) -> bool:
    return True


@check("Unwilling")
def unwilling(run: Run) -> bool:
    return False
