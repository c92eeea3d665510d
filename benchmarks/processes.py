"""A contender's worker process, and what a tree of processes costs."""

import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.errors import TrialFailed
from benchmarks.programs import READY

_STOP_SECONDS = 30


def tree(pid: int) -> list[psutil.Process]:
    root = psutil.Process(pid)
    return [root, *root.children(recursive=True)]


def cpu_seconds(pid: int) -> float:
    """Of a process and its descendants, those that have ended too."""
    total = 0.0
    for process in tree(pid):
        with suppress(psutil.NoSuchProcess):
            times = process.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total


def memory_mib(pid: int) -> float:
    """PSS, which counts a shared page once. macOS has none, and gives private memory alone."""
    sizes = [process.memory_full_info() for process in tree(pid)]
    return float(sum(getattr(size, "pss", size.uss) for size in sizes) / 2**20)


class Worker:
    def __init__(self, command_line: list[str], environment: Mapping[str, str], log: Path) -> None:
        self._log = log
        with log.open("wb") as output:
            self._process = subprocess.Popen(
                command_line,
                env=environment,
                cwd=log.parent,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,  # Ctrl-C reaches the benchmark alone, which then stops its workers.
            )
        self.pid = self._process.pid

    def is_ready(self) -> bool:
        return READY.encode() in self._log.read_bytes()

    def log_end(self) -> str:
        return self._log.read_text(errors="replace")[-2000:]

    def check_alive(self) -> None:
        if (status := self._process.poll()) is not None:
            raise TrialFailed(f"A worker ended with status {status}:\n{self.log_end()}")

    def stop(self) -> None:
        """Let it finish its jobs, then leave nothing behind that could slow the next trial."""
        if self._process.poll() is not None:
            return
        processes = tree(self.pid)
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_STOP_SECONDS)
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self._process.wait()
