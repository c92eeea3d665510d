"""Commands that only the nodes of these tests load."""

import asyncio
import time
from pathlib import Path

from jobs.api import Run, Secret, check, command, registry
from jobs.models import Job
from tests.support.commands import note


@registry("Price")
def price():
    return Path("price").read_text()


@command("ReadPrice")
def read_price(run: Run, log: str, gate: str):
    """Reads the registry before and after it waits for the file `gate`."""
    note(run, log, "before", price=price())
    while not Path(gate).exists():
        time.sleep(0.02)
    note(run, log, "after", price=price())


@command("AsyncWork")
async def async_work(run: Run, seconds: float = 0):
    try:
        print("waiting", flush=True)
        await asyncio.sleep(seconds)
        return (await Job.objects.aget(id=run.job_id)).command
    finally:
        print("cleaned up")


@check("AsyncYes")
async def async_yes(run: Run):
    return await Job.objects.filter(id=run.job_id).aexists()


@command("HoldSecret")
def hold_secret(run: Run, key: Secret):
    run.progress(0.5, f"using {key}")
    time.sleep(600)


@command("BurySecret")
def bury_secret(run: Run, key: Secret):
    """The error's first line is cut at 1,000 characters, in the middle of the secret."""
    raise RuntimeError("x" * 978 + key)
