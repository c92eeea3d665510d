"""One worker process, as the node knows it."""

import signal
import time
from collections import deque
from dataclasses import dataclass, field

from jobs.domain.results import Result
from jobs.domain.states import Reason
from jobs.node.tasks import Task


@dataclass(slots=True, eq=False)
class Hand:
    token: int
    channel: int
    output: int
    pid: int = 0
    task: Task | None = None
    relay: deque[Task] = field(default_factory=deque)  # Tasks that it may go on to by itself,
    until: float = 0.0  # before this time on the monotonic clock.
    cpu: float = 0.0  # Used before its present task.
    inbox: bytes = b""
    idle_since: float = 0.0

    def died_in(self, task: Task, exit_code: int, cpu: float, peak: int, lapsed: bool) -> None:
        """Complete the result of a task whose worker is gone, from the keeper's report."""
        task.seconds = max(time.monotonic() - task.began, 0)
        if task.result is None:
            task.ended, task.result = time.monotonic(), _death(exit_code, lapsed)._replace(memory=peak)
        # The keeper's figure has the children that the worker never waited for.
        task.result = task.result._replace(cpu=round((task.result.cpu or 0) + max(cpu - self.cpu, 0), 6))
        if task.stopped:
            task.ended = time.monotonic()
            where = (task.result.error or "").partition("\n\n")[2]
            task.result = task.result._replace(
                reason=task.stopped.reason, error=f"{task.stopped.error}\n\n{where}".strip()
            )


def _death(exit_code: int, lapsed: bool) -> Result:
    if lapsed:
        return Result(
            Reason.LOST.value,
            error="The node lost touch with the database for a whole lease, and ended this run.",
        )
    if exit_code >= 0:
        return Result(Reason.CRASHED.value, error=f"The worker process exited with status {exit_code}.")
    hint = " The machine may have run out of memory." if exit_code == -signal.SIGKILL else ""
    return Result(
        Reason.CRASHED.value,
        error=f"The worker process died of signal {-exit_code} ({signal.strsignal(-exit_code)}).{hint}",
    )
