"""Showing runs while they last: CPU, memory, progress and output."""

from collections import defaultdict
from contextlib import suppress
from typing import Any

import psutil

from jobs.node.crew import Crew, Hand
from jobs.node.slots import MEASURED_ELSEWHERE
from jobs.node.tasks import Task
from jobs.store.output import Live, save_live

_WORTH_SHOWING_AFTER = 0.3


def save_running(crew: Crew, now: float) -> None:
    """Save what has changed of each run that has lasted a moment."""
    running = {
        task: hand
        for task, hand in crew.busy.items()
        if task.run_id and now - task.began > _WORTH_SHOWING_AFTER
    }
    if not running:
        return
    children = defaultdict(list)
    for process in psutil.process_iter(["ppid"]):
        children[process.info["ppid"]].append(process.pid)
    for of_broadcasts in (False, True):
        changed = {}
        for task, hand in running.items():
            if (task.row is None) == of_broadcasts and task.result is None:
                live = Live(_figures(task, hand, children), task.take_output())
                if live.output or live.figures != task.saved_figures:
                    changed[task] = live
        if changed:
            save_live({task.run_id or 0: live for task, live in changed.items()}, of_broadcasts=of_broadcasts)
        for task, live in changed.items():
            task.saved_figures, task.unsaved = live.figures, []


def _figures(task: Task, hand: Hand, children: dict[int, list[int]]) -> dict[str, Any]:
    fraction, message = task.progress or (None, None)
    figures = {"progress": fraction, "message": message, "cpu": None, "memory": None}
    if task.job.command == MEASURED_ELSEWHERE or not hand.pid:
        return figures
    cpu, size, family = 0.0, 0, [hand.pid]
    for pid in family:
        family += children.get(pid, ())
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            cpu += sum(process.cpu_times()[:4])
            size += process.memory_info().rss // 1024
    task.peak = max(task.peak, size)
    return figures | {"cpu": round(max(cpu - hand.cpu, 0), 2), "memory": task.peak}
