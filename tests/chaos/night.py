"""One chaos run: load and faults, then calm until all is settled, and then the verdict."""

import signal
import time
from collections import Counter
from contextlib import contextmanager, suppress
from random import Random

import psutil
from django.core.management import call_command
from django.db import Error, connection
from django.db.models.functions import Now

from jobs.models import BroadcastRun, NextRun, Node, Notification
from tests.chaos.faults import Faults
from tests.chaos.judge import Judge
from tests.chaos.load import Load
from tests.chaos.machines import Machine
from tests.chaos.vitals import Vitals
from tests.support.cluster import Cluster

_TICK = 0.2
_TIME_TO_SETTLE = 240
_PROGRESS_EVERY = 60


@contextmanager
def despite_outages():
    try:
        yield
    except Error:
        connection.close()


class Night:
    def __init__(self, options, folder, server, mail):
        call_command("migrate", verbosity=0, skip_checks=True)
        self._options, self._folder, self._mail = options, folder, mail
        self._cluster = Cluster(folder)
        names = ["calm", "a", "b", "c"] if options.faults else ["calm"]
        self._machines = [Machine(name, self._cluster, server) for name in names]
        self._pauses = Random(options.seed)
        self._load = Load(Random(f"load {options.seed}"), options.rate)
        self._faults = Faults(Random(f"faults {options.seed}"), server, options.lease)
        self._vitals = Vitals(self._machines[0])
        self._is_cut_short = False

    def run(self):
        began = time.monotonic()
        signal.signal(signal.SIGINT, self._cut_short)
        try:
            self._rage(began)
            violations = self._calm_down()
        finally:
            for process in self._cluster.processes:
                process.end()
        judge = Judge(self._load, self._faults.freezes, self._mail.messages)
        outcomes = Counter(run.reason or "succeeded" for run in judge.runs.values())
        print(f"Seed {self._options.seed}, {(time.monotonic() - began) / 60:.1f} minutes.")
        for name, counts in (
            ("faults", self._faults.counts),
            ("edits", self._load.edits),
            ("runs", outcomes),
        ):
            print(
                f"{counts.total():,} {name}:", ", ".join(f"{n:,} {kind}" for kind, n in counts.most_common())
            )
        print(
            f"{len(judge.events['broadcast']):,} broadcast runs, {len(self._mail.messages):,} mails,",
            f"{Node.objects.filter(lost=True).count():,} nodes lost,",
            f"{len(judge.events['overlap']):,} overlaps.",
        )
        violations += [surprise for machine in self._machines for surprise in machine.surprises]
        violations += [
            f"a node logged {process.output[process.output.index('Traceback') :][:3000]}"
            for process in self._cluster.processes
            if "Traceback" in process.output
        ]
        return judge.violations() + violations + self._vitals.report()

    def _cut_short(self, *_):
        print("Going on to the verdict. Ctrl-C again gives up.", flush=True)
        self._is_cut_short = True
        signal.signal(signal.SIGINT, signal.default_int_handler)

    def _rage(self, began):
        options, faults, load = self._options, self._faults, self._load
        next_fault, next_progress = began, began + _PROGRESS_EVERY
        while not self._is_cut_short and (
            faults.counts.total() < options.faults
            or len(load.one_offs) < options.runs
            or time.monotonic() < began + options.minutes * 60
        ):
            with despite_outages():
                load.feed()
                self._vitals.sample()
            time.sleep(self._pauses.uniform(0, 0.02))  # Faults land while the nodes take that work.
            if faults.counts.total() < options.faults and time.monotonic() > next_fault:
                faults.strike(self._machines[1:])
                next_fault = time.monotonic() + self._pauses.uniform(0, 2 * options.pause)
            if time.monotonic() > next_progress:
                next_progress += _PROGRESS_EVERY
                print(f"{faults.counts.total():,} faults, {len(load.one_offs):,} one-off jobs", flush=True)
            self._tick()

    def _tick(self):
        self._faults.go_on()
        for machine in self._machines:
            machine.keep_running()
            self._is_cut_short |= bool(machine.surprises)
        time.sleep(max(_TICK, 1 / self._options.rate * 5))

    def _calm_down(self):
        self._wait_until(lambda: self._faults.are_over and all(each.is_ready for each in self._machines))
        for machine in self._machines:
            machine.proxy.lose_answer(None)
        connection.close()
        self._load.stop()
        self._wait_until(
            lambda: not (NextRun.objects.exists() or BroadcastRun.objects.filter(state="R").exists())
        )
        pending = Notification.objects.filter(state="pending")
        self._wait_until(
            lambda: not pending.filter(next_attempt__gt=Now()).update(next_attempt=Now()) + pending.count()
        )
        running = [machine.process for machine in self._machines if machine.process]
        unclean = [f"a node stopped with status {status}" for each in running if (status := each.stop())]
        self._wait_until(lambda: not self._survivors(), tick=lambda: time.sleep(_TICK))
        return unclean + [f"a process was left: {process.cmdline()}" for process in self._survivors()]

    def _wait_until(self, condition, tick=None):
        """Giving up is no verdict: the judge will say what is left."""
        deadline = time.monotonic() + _TIME_TO_SETTLE
        while not condition() and time.monotonic() < deadline:
            (tick or self._tick)()

    def _survivors(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process != psutil.Process() and process.cwd() == str(self._folder.resolve()):
                    found.append(process)
        return found
