"""Showing runs while they last: CPU, memory, progress and output."""

from contextlib import suppress
from typing import Any

import psutil

from jobs.node.crew import Crew
from jobs.node.hands import Hand
from jobs.node.slots import MEASURED_ELSEWHERE
from jobs.node.tasks import Task
from jobs.node.trees import Census
from jobs.store.output import Live, save_live

_WORTH_SHOWING_AFTER = 0.3
_LONG_AFTER = 30


def save_running(crew: Crew, now: float) -> None:
    """Save what has changed of each run that has lasted a moment."""
    running = {
        task: hand
        for task, hand in crew.busy.items()
        if task.run_id and now - task.began > _WORTH_SHOWING_AFTER
    }
    if not running:
        return
    census = Census()
    for of_broadcasts in (False, True):
        changed = {}
        for task, hand in running.items():
            if (task.row is None) == of_broadcasts and task.result is None:
                live = Live(_figures(task, hand, census), task.take_output())
                if task.row:
                    live.figures["is_long"] = now - task.began > _LONG_AFTER
                if live.output or live.figures != task.saved_figures:
                    changed[task] = live
        if changed:
            by_run = {task.run_id or 0: live for task, live in changed.items()}
            saved = save_live(by_run, of_broadcasts=of_broadcasts)
            for task, live in changed.items():
                if task.run_id in saved:
                    task.saved_figures, task.unsaved = live.figures, []


def _figures(task: Task, hand: Hand, census: Census) -> dict[str, Any]:
    fraction, message = task.progress or (None, None)
    figures = {"progress": fraction, "message": message, "cpu": None, "memory": None}
    if task.job.command == MEASURED_ELSEWHERE or hand.pid not in census.processes:
        return figures
    cpu, size = 0.0, 0
    for process in census.family([census.processes[hand.pid]]):
        with suppress(psutil.Error):
            cpu += sum(process.cpu_times()[:4])
            size += process.memory_info().rss // 1024
    task.peak = max(task.peak, size)
    return figures | {"cpu": round(max(cpu - hand.cpu, 0), 2), "memory": task.peak}
