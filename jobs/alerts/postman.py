"""Starting and stopping the process that delivers notifications. Nodes import this, so it stays light."""

import logging
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

FINISH_WITHIN = 10  # Seconds that the process spends on what is due after it is told to stop.
_TIME_TO_START = 10
_REST_AFTER_FAULT = 10

logger = logging.getLogger(__name__)


class Postman:
    """A node's handle on its delivery process, which runs only while there is something to deliver."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._resting_until = 0.0

    def tidy(self) -> None:
        """Clear up after a process that has ended."""
        if self._process and (status := self._process.poll()) is not None:
            self._forget(self._process)
            if status:
                self._rest(f"it ended with status {status}")

    def wake(self) -> None:
        """Start the process unless it is running. Never blocks."""
        self.tidy()
        if self._process is None and time.monotonic() >= self._resting_until:
            try:
                self._process = _start(subprocess.PIPE)
            except OSError as error:
                self._rest(str(error))

    def stop(self) -> None:
        """Let the process finish what is due, for a few seconds, and wait until it has gone."""
        if self._process:
            with suppress(subprocess.TimeoutExpired):
                # A line as well as the closing, in case a fork of the node holds the pipe open.
                self._process.communicate(b"\n", timeout=_TIME_TO_START + FINISH_WITHIN)
            self._forget(self._process)

    def _forget(self, process: subprocess.Popen[bytes]) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        with process:  # Closes the pipe and reaps the process.
            self._process = None
        with suppress(ChildProcessError):  # A node adopts orphans, so the rest of the group is its to reap.
            while True:
                os.waitpid(-process.pid, 0)

    def _rest(self, fault: str) -> None:
        logger.warning("Delivery of notifications starts again in %d s: %s.", _REST_AFTER_FAULT, fault)
        self._resting_until = time.monotonic() + _REST_AFTER_FAULT


def start_detached() -> None:
    """Start a process that delivers what is due and then exits by itself."""
    _start(subprocess.DEVNULL)


def _start(stdin: int) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "jobs.alerts"],
        stdin=stdin,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(str(Path(path).absolute()) for path in sys.path)},
        start_new_session=True,
    )
