"""What a node that is left alone holds, over time."""

import time
from contextlib import suppress
from statistics import median

import psutil
from django.db import connection

_EVERY = 5
_LONG_ENOUGH = 100  # Samples. A shorter run is all warming up.
# How far each may rise and still count as level.
_LEEWAY = {"node MiB": 3, "all MiB": 25, "open files": 15, "processes": 2, "connections": 2}


class Vitals:
    def __init__(self, machine):
        self._machine, self._samples, self._next = machine, [], 0.0

    def sample(self):
        if time.monotonic() < self._next or not self._machine.is_ready:
            return
        self._next = time.monotonic() + _EVERY
        with connection.cursor() as cursor, suppress(psutil.Error):
            cursor.execute("SELECT FROM pg_stat_activity WHERE application_name = %s", [self._machine.name])
            family = self._machine.process.family()
            alive = [process for process in family if process.status() != psutil.STATUS_ZOMBIE]
            # Delivery comes and goes with the mail, so only its processes and connections are counted.
            steady = [process for process in alive if "jobs.alerts" not in process.cmdline()]
            sizes = [process.memory_full_info() for process in steady]
            self._samples.append(
                {
                    "node MiB": sizes[0].rss / 2**20,
                    "all MiB": sum(getattr(size, "pss", size.uss) for size in sizes) / 2**20,
                    "open files": sum(process.num_fds() for process in steady),
                    "processes": len(family),
                    "connections": cursor.rowcount,
                }
            )

    def report(self):
        """Prints the medians of each fifth of the run, and returns what rose from the second to the last."""
        if not (fifth := len(self._samples) // 5):
            return []
        risen = []
        for name, leeway in _LEEWAY.items():
            levels = [median(each[name] for each in self._samples[n * fifth :][:fifth]) for n in range(5)]
            print(f"{name:>12} by fifths:", *(f"{level:7.1f}" for level in levels))
            if len(self._samples) >= _LONG_ENOUGH and levels[4] > levels[1] + leeway:
                risen.append(f"{name} rose from {levels[1]:.1f} to {levels[4]:.1f}")
        return risen
