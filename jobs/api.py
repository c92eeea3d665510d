"""What programs import: decorators for commands, and functions that manage jobs.

Every function joins the caller's transaction, and raises a `SchedulerError` whose message names the cause.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, TypedDict, Unpack

from jobs.catalog import Run, Secret, check, command, registry
from jobs.catalog.run import current_run
from jobs.domain.access import Actor
from jobs.domain.errors import Invalid, NotFound, Refused, RunFailed, SchedulerError
from jobs.store import broadcasts, control, defining, orders

__all__ = [
    "Invalid",
    "NotFound",
    "Options",
    "Refused",
    "Run",
    "RunFailed",
    "SchedulerError",
    "Secret",
    "broadcast",
    "cancel_order",
    "change",
    "check",
    "command",
    "delete",
    "kill",
    "pause",
    "registry",
    "resume",
    "run_now",
    "schedule",
    "schedule_many",
    "schedule_order",
    "scheduled_orders",
]

Named = str | Callable[..., Any]
Params = Mapping[str, Any] | str | None
Duration = int | float | timedelta | str | None
Moment = datetime | timedelta | str | None


class Options(TypedDict, total=False):
    """The keywords of `schedule`. Durations are seconds or timedeltas; as a time, one counts from now."""

    start: Moment
    end: Moment
    interval: Duration
    cron: str | None
    timezone: str | None
    calendar: str | int | None
    policy: int | str
    after: Sequence[int | str] | None
    when: str | None
    retries: int
    retry_delay: Duration
    backoff: bool
    pause_after: int | None
    timeout: Duration
    priority: int
    pool: str | None
    host: str | None
    group: str | None
    every_node: bool
    check: Named | None
    store: int | str
    member: int | str
    name: str | None
    title: str | None
    description: str | None
    sender: str | Sequence[str] | None
    mail_output: bool
    late_after: Duration
    stuck_after: Duration
    paused: bool


def schedule(command: Named, params: Params = None, **options: Unpack[Options]) -> int:
    """Create a job and return its id. With no options it runs once, now."""
    return defining.create_job({"command": command, "params": params, **options}, _caller())


def schedule_many(jobs: Iterable[Mapping[str, Any]]) -> list[int]:
    """Create a job from each dict of `schedule`'s arguments, all or none, and return their ids in order."""
    return defining.create_jobs(jobs, _caller())


def change(job_id: int, **changes: Any) -> None:
    """Change the given arguments of `schedule`, and leave the others. None restores a default."""
    defining.change_job(job_id, changes, _caller())


def run_now(job_id: int) -> None:
    """Put a run at the front of the job's pool, past its check, its policy and a pause."""
    control.run_now(job_id, _caller())


def pause(job_id: int, until: Moment = None) -> None:
    """Stop starting the job. Its due times during the pause are void."""
    control.pause(job_id, _caller(), until)


def resume(job_id: int) -> None:
    control.resume(job_id, _caller())


def delete(job_id: int) -> None:
    """Drop the job's waiting run. A running one finishes, and history stays."""
    control.delete(job_id, _caller())


def kill(job_id: int) -> None:
    """End the run that the job has at this moment, and every process that it started."""
    control.kill(job_id, _caller())


def broadcast(command: Named, params: Params = None, **options: Unpack[Options]) -> int:
    """Run a command once on every node, now, and return the broadcast's job id."""
    return broadcasts.broadcast({"command": command, "params": params, **options}, _caller())


def schedule_order(order_id: int, command: Named, params: Params = None, **options: Unpack[Options]) -> int:
    """Create a job in `store` that gets the parameter `orderId`, and return the job's id."""
    return orders.schedule_order(order_id, {"command": command, "params": params, **options}, _caller())


def scheduled_orders(order_id: int | None = None) -> list[tuple[int, int]]:
    """(order id, job id) of every order that is still to run, or of one order."""
    return list(orders.scheduled_orders(_caller(), order_id).values_list("order_id", "job_id"))


def cancel_order(order_id: int) -> list[int]:
    """Delete an order's jobs, and return their ids."""
    return orders.cancel_order(order_id, _caller())


def _caller() -> Actor:
    run = current_run.get()
    return Actor(f"job {run.job_id}", "python", run.member_id) if run else Actor("program", "python")
