import time
from pathlib import Path

from jobs.api import Run, command


@command("Recite")
def recite(run: Run, gate: str) -> None:
    """Prints a line, and a second one once the file `gate` exists."""
    print("first line", flush=True)
    while not Path(gate).exists():
        time.sleep(0.02)
    print("second line")
