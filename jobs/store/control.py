"""What can be done to a job or a run: run now, retry, pause, resume, delete and kill."""

from datetime import datetime
from typing import Any

from jobs.domain.access import SCHEDULER, Actor
from jobs.domain.errors import BadSchedule, Invalid, NotFound, Refused, Stale
from jobs.domain.states import (
    ACTIVE_STATUSES,
    PLANNED_STATUSES,
    RUNNING_STATES,
    SITE_STORE,
    JobStatus,
    RunState,
)
from jobs.models import BroadcastRun, Job, NextRun, Run
from jobs.store import audit, editing
from jobs.store.facts import lock_jobs, rules_of
from jobs.store.keywords import read_id
from jobs.store.planning import plan_jobs, plan_soon
from jobs.store.plans import Request
from jobs.store.rows import BATCH, update_rows
from jobs.store.transactions import Wake, writing

DELETED = {"status": JobStatus.DELETED.value, "paused_until": None, "name": None, "import_key": None}
_STATUS_WORDS: dict[str, str] = {
    JobStatus.DELETED: "is deleted",
    JobStatus.ENDED: "has ended",
    JobStatus.NOT_CONFIGURED: "is not configured",
}


def lock_job(job_id: int, actor: Actor) -> Job:
    job = Job.objects.select_for_update().filter(id=read_id("job_id", job_id)).first()
    if job is None or not actor.may_see(store_id := job.store_id or SITE_STORE):
        raise NotFound(f"There is no job {job_id}.")
    actor.require(store_id)
    job.status = job.status.strip().upper()
    return job


def run_now(
    job_id: int, actor: Actor, *, due: datetime | None = None, row_version: int | None = None
) -> None:
    """Put a run at the front of the job's pool; if it is running, as soon as that run ends.

    With `row_version`, refuse unless the job's SCHACTIVE row is still the waiting one that the caller saw.
    """
    with writing(Wake.RUNS) as now:
        job = lock_job(job_id, actor)
        if job.is_broadcast or job.status not in (*PLANNED_STATUSES, JobStatus.ENDED):
            raise _refusal(job, "run now")
        if row_version is not None:
            waiting = NextRun.objects.select_for_update().filter(job=job, version=row_version, node=None)
            if not waiting.filter(start__gt=now).exists():
                raise Stale(f"{job} is no longer scheduled as that page showed it. Nothing was changed.")
        try:
            rules_of(lock_jobs([job.id])[0])
        except BadSchedule as error:
            raise Refused(f"{job} cannot run until this is mended: {error}") from None
        if job.status == JobStatus.ENDED:
            update_rows(Job, [{"id": job.id, "status": JobStatus.ACTIVE.value}])
        plan_jobs([job.id], now, Request(due, alone=job.status == JobStatus.ENDED))
        _record(actor, "retry" if due else "run now", job, new=due and {"due": due})


def retry(run_id: int, actor: Actor) -> None:
    """Run a failed run's job now, with that run's due time."""
    run = _find_run(Run, run_id, actor)
    if run.state != RunState.FAILED:
        raise Refused(f"Run {run_id} did not fail, so there is nothing to retry. Use Run now.")
    run_now(run.job_id, actor, due=run.due or run.start)


def pause(job_id: int, actor: Actor, until: Any = None) -> None:
    """`until` is a time, a timedelta from now, or None for no end."""
    with writing() as now:
        job = lock_job(job_id, actor)
        if job.is_broadcast or job.status not in PLANNED_STATUSES:
            raise _refusal(job, "be paused")
        set_fields(
            job, actor, "pause", now, status=JobStatus.PAUSED.value, paused_until=pause_end(until, now)
        )


def resume(job_id: int, actor: Actor) -> None:
    """Resuming a job that is active already does nothing."""
    with writing(Wake.RUNS) as now:
        job = lock_job(job_id, actor)
        if job.status in (JobStatus.PAUSED, JobStatus.NOT_CONFIGURED):
            set_fields(job, actor, "resume", now, status=JobStatus.ACTIVE.value, paused_until=None)
        elif job.status not in ACTIVE_STATUSES:
            raise _refusal(job, "be resumed")


def delete(job_id: int, actor: Actor) -> None:
    """Drop the waiting run. A running one finishes, history stays, and the job's name is free again."""
    with writing() as now:
        set_fields(lock_job(job_id, actor), actor, "delete", now, **DELETED)


def kill(job_id: int, actor: Actor) -> int:
    """Kill the run that the job has at this moment (a broadcast's, on every node). Returns how many."""
    with writing(Wake.ORDERS):
        job = lock_job(job_id, actor)
        if job.is_broadcast:
            runs: Any = BroadcastRun.objects.filter(job=job)
        else:
            runs = Run.objects.filter(id__in=NextRun.objects.filter(job=job).values("run_id"))
        if not (count := runs.filter(state__in=RUNNING_STATES).update(kill_requested=True)):
            raise Refused(f"{job} is not running.")
        _record(actor, "kill", job)
        return int(count)


def kill_run(run_id: int, actor: Actor, *, of_broadcast: bool = False) -> None:
    """Raises Stale if that run has ended, so a late click never hits the job's next run."""
    model: Any = BroadcastRun if of_broadcast else Run
    with writing(Wake.ORDERS):
        job = lock_job(_find_run(model, run_id, actor).job_id, actor)
        if not model.objects.filter(id=run_id, state__in=RUNNING_STATES).update(kill_requested=True):
            raise Stale(f"Run {run_id} of {job} has ended already. Nothing was killed.")
        _record(actor, "kill", job, new={"run": run_id})


def end_expired_pauses(now: datetime) -> bool:
    """Resume a batch of jobs, waiting for no lock. Says whether there may be more."""
    expired = list(Job.objects.select_for_update(skip_locked=True).filter(paused_until__lte=now)[:BATCH])
    paused = [job for job in expired if job.status.upper() == JobStatus.PAUSED]
    update_rows(Job, [{"id": job.id, "paused_until": None} for job in expired])
    update_rows(Job, [{"id": job.id, "status": JobStatus.ACTIVE.value} for job in paused])
    for end in {job.paused_until for job in paused}:
        # Planned as of the pause's end, so that a time between that and now is not void.
        plan_soon([job.id for job in paused if job.paused_until == end], end or now)
    change: dict[str, Any] = {"old": {"status": "P"}, "new": {"status": "A"}}
    audit.record_all(
        audit.entry(SCHEDULER, "resume", job, store_id=job.store_id or SITE_STORE, job_id=job.id, **change)
        for job in paused
    )
    return len(expired) == BATCH


def pause_end(until: Any, now: datetime) -> datetime | None:
    if until is None:
        return None
    if (end := editing.read_instant("until", until, now)) <= now:
        raise Invalid({"until": "The pause would end in the past."})
    return end


def _find_run(model: Any, run_id: int, actor: Actor) -> Any:
    run = model.objects.select_related("job").filter(id=run_id).first()
    if run is None or not actor.may_see(run.job.store_id):
        raise NotFound(f"There is no run {run_id}.")
    actor.require(run.job.store_id)
    return run


def set_fields(job: Job, actor: Actor, action: str, now: datetime, **values: Any) -> None:
    """Save, plan and audit those of `values` that differ from the locked job's."""
    if new := {name: value for name, value in values.items() if getattr(job, name) != value}:
        update_rows(Job, [{"id": job.id, **new}])
        plan_jobs([job.id], now)
        _record(actor, action, job, old={name: getattr(job, name) for name in new}, new=new)


def _record(actor: Actor, action: str, job: Job, **values: Any) -> None:
    audit.record(actor, action, job, store_id=job.store_id, job_id=job.id, **values)


def _refusal(job: Job, wish: str) -> Refused:
    state = "is a broadcast" if job.is_broadcast else _STATUS_WORDS.get(job.status, "has an unknown status")
    return Refused(f"{job} {state}, so it cannot {wish}.")
