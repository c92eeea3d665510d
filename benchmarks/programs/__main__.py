"""`python -m benchmarks.programs MODULE ACTION` does one thing with one contender.

A module has `install()`, `load(jobs)`, `work()` and `caller()`, or those of them that its scenarios need.
`load` and `call` read JSON from standard input.
"""

import importlib
import json
import random
import sys
import time
from collections.abc import Callable

from benchmarks.job import Job


def time_calls(call: Callable[[int], object], keys: list[int]) -> list[float]:
    moments = []
    for key in keys:
        # Uneven gaps leave the worker idle, and cannot fall in step with its polling.
        time.sleep(random.uniform(0.02, 0.04))
        moments.append(time.time())
        call(key)
    return moments


def main(module: str, action: str) -> None:
    program = importlib.import_module(f"benchmarks.programs.{module}")
    if action == "load":
        program.load([Job(*fields) for fields in json.load(sys.stdin)])
    elif action == "call":
        json.dump(time_calls(program.caller(), json.load(sys.stdin)), sys.stdout)
    elif action == "broadcast":
        json.dump(time_calls(program.broadcaster(), json.load(sys.stdin)), sys.stdout)
    else:
        getattr(program, action)()


if __name__ == "__main__":
    main(*sys.argv[1:])
