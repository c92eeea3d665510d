"""Real `runscheduler` processes on the test database."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
from django.db import connection

from jobs.models import Run
from jobs.node.trees import signal_all
from tests.support.waiting import wait_for

ROOT = Path(__file__).resolve().parents[2]


def database_url():
    database = connection.settings_dict
    if connection.vendor == "sqlite":
        return f"sqlite:///{database['NAME']}"
    return f"postgresql://{database['USER']}:{database['PASSWORD']}@{database['HOST']}:{database['PORT']}/{database['NAME']}"


class Process:
    """A `manage.py` command in the background."""

    def __init__(self, arguments, environment, log):
        self._log = log
        with log.open("w") as file:
            self.popen = psutil.Popen(
                [sys.executable, str(ROOT / "manage.py"), *arguments],
                env=environment,
                cwd=log.parent,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        self.pid = self.popen.pid

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    def wait_until_it_says(self, text):
        wait_for(lambda: text in self.output or self.popen.poll() is not None, what=repr(text))
        assert text in self.output, self.output

    def family(self):
        """The process and all its descendants."""
        try:
            return [self.popen, *self.popen.children(recursive=True)]
        except psutil.NoSuchProcess:
            return []

    def signal(self, number):
        self.popen.send_signal(number)

    def stop(self):
        """SIGTERM, and the exit status."""
        self.signal(signal.SIGTERM)
        return self.popen.wait(60)

    def keeper(self):
        """A node's fork of itself, which is the parent of its workers."""
        return min(self.popen.children(), key=lambda child: (child.create_time(), child.pid))

    def freeze(self):
        """Stop the whole family, as when its machine freezes, and return it."""
        frozen = set()
        while awake := [process for process in self.family() if process not in frozen]:
            signal_all(awake, signal.SIGSTOP)
            frozen.update(awake)
        return frozen

    def end(self):
        signal_all(
            self.freeze(), signal.SIGKILL
        )  # Frozen first, or the keeper would act on the node's death.
        self.popen.wait(60)


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.log = str(folder / "events.log")  # For the `log` parameter of the test commands.
        self.processes = []

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for process in self.processes:
            process.end()
            print(process.output[-6000:])  # pytest shows this if the test failed.

    def environment(self, **variables):
        own = {
            "DJANGO_SETTINGS_MODULE": "scheduler_admin.settings",
            "DATABASE_URL": database_url(),
            "SCHEDULER_DATA_DIR": str(self.folder / "var"),
            "PYTHONPATH": str(ROOT),
        }
        return os.environ | own | {name: str(value) for name, value in variables.items()}

    def spawn(self, *arguments, **variables):
        log = self.folder / f"process-{len(self.processes)}.log"
        self.processes.append(Process(arguments, self.environment(**variables), log))
        return self.processes[-1]

    def start_node(self, *arguments, **variables):
        return self.start_nodes(1, *arguments, **variables)[0]

    def start_nodes(self, count, *arguments, **variables):
        nodes = [self.spawn("runscheduler", *arguments, **variables) for _ in range(count)]
        for node in nodes:
            node.wait_until_it_says("is ready")
        return nodes

    def events(self, event=None, job=None):
        """What the test commands wrote to `log`."""
        lines = Path(self.log).read_text().split("\n")[:-1] if Path(self.log).exists() else []
        return [
            each
            for each in map(json.loads, lines)
            if event in (None, each["event"]) and job in (None, each["job"])
        ]

    def ended_runs(self, job_id, count=1):
        """Wait until the job has that many ended runs, and return them, oldest first."""
        ended = Run.objects.filter(job_id=job_id, ended__isnull=False).order_by("id")
        wait_for(lambda: ended.count() >= count, what=f"{count} ended runs of job {job_id}")
        return list(ended)

    def running_run(self, job_id):
        return wait_for(Run.objects.filter(job_id=job_id, ended=None).first, what=f"job {job_id} to start")
