"""Commands for tests. Those that take `log` write to it, as evidence that does not rest on our tables."""

import json
import os
import time
from pathlib import Path

from jobs.api import Run, Secret, check, command


def note(run, log, event, **details):
    if log:
        line = {"event": event, "job": run.job_id, "run": run.run_id, "attempt": run.attempt}
        line |= {"due": run.due.timestamp(), "at": time.time(), "pid": os.getpid(), **details}
        with Path(log).open("a") as file:
            file.write(json.dumps(line) + "\n")


@command("Work")
def work(
    run: Run, log: str = "", seconds: float = 0, gate: str = "", say: str = "", fail: int = 0, result: int = 0
):
    """Prints `say`, waits for `seconds` and for the file `gate`, and fails its first `fail` attempts."""
    note(run, log, "start", store=run.store_id, member=run.member_id)
    if say:
        print(say)
    time.sleep(seconds)
    while gate and not Path(gate).exists():
        time.sleep(0.02)
    note(run, log, "end")
    if run.attempt <= fail:
        raise RuntimeError(f"attempt {run.attempt} went wrong")
    return result or None


@command("SyncStock")
def sync_stock(run: Run, warehouse: str, full: bool = False) -> int | None:
    """Copy stock levels from a warehouse."""
    return len(warehouse) if full else None


@command("UseSecret")
def use_secret(run: Run, key: Secret, fail: bool = False):
    print("the key is", key)
    run.progress(0.5, f"using {key}")
    if fail:
        raise RuntimeError(f"{key} was refused")
    return f"got {key}"


@check("Never")
def never(run: Run) -> bool:
    return False


@check("Yes")
def yes(run: Run) -> bool:
    return True


@check("Broken")
def broken(run: Run) -> bool:
    raise RuntimeError("the check broke")
