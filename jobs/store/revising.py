"""What a validated edit changes of a job, and storing any number of such revisions in batches."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from jobs.domain.access import Actor
from jobs.domain.errors import Refused, Stale
from jobs.domain.states import ACTIVE_STATUSES, JobStatus
from jobs.models import Dependency, Job
from jobs.store import audit
from jobs.store.control import DELETED
from jobs.store.definitions import Definition
from jobs.store.dependencies import lock_dependencies, set_upstreams
from jobs.store.planning import plan_jobs
from jobs.store.rows import batches, update_rows

_SCHEDULE_FIELDS = {"start", "end", "interval", "cron", "when"}


class Revision(NamedTuple):
    job: Mapping[str, Any]  # Its fields as they were read, and `after`.
    values: dict[str, Any]  # Those that differ.
    after: list[int] | None = None
    action: str = "change"


class Cycle(Refused):
    def __init__(self, job_ids: list[int]) -> None:
        super().__init__("That would make a cycle: a job would have to run after itself.")
        self.job_ids = job_ids


def revision(job: Mapping[str, Any], definition: Definition, now: datetime) -> Revision | None:
    """What a validated definition changes of a job, if anything."""
    values = definition.differing_from(job)
    status = job["status"].strip().upper()
    if status == JobStatus.ENDED and _revives(values, job, now):
        status = values["status"] = JobStatus.ACTIVE.value
    if definition.paused and status in ACTIVE_STATUSES:
        values |= {"status": JobStatus.PAUSED.value, "paused_until": None}
    elif definition.paused is False and status in (JobStatus.PAUSED, JobStatus.NOT_CONFIGURED):
        values |= {"status": JobStatus.ACTIVE.value, "paused_until": None}
    after = None if definition.after == job["after"] else definition.after
    return Revision(job, values, after) if values or after is not None else None


def _revives(changes: Mapping[str, Any], before: Mapping[str, Any], now: datetime) -> bool:
    """Whether an edit gives an ended job something still to do. A corrected title must not run it again."""
    job = {**before, **changes}
    has_future = job["interval"] or job["cron"] or job["when"] or ("start" in changes and job["start"] >= now)
    return bool(changes.keys() & _SCHEDULE_FIELDS and has_future)


def deletion(job: Mapping[str, Any]) -> Revision:
    return Revision(job, DELETED, action="delete")


def revise_jobs(revisions: Sequence[Revision], actor: Actor, now: datetime) -> None:
    """Store revisions, inside `writing`. Raises Stale if a job has changed since it was read."""
    actor.require()
    for batch in batches(sorted(revisions, key=lambda each: each.job["id"])):
        ids = [each.job["id"] for each in batch]
        locked = Job.objects.select_for_update().filter(id__in=ids).order_by("id")
        versions = dict(locked.values_list("id", "version"))
        for job, *_ in batch:
            if versions.get(job["id"], -1) != job["version"]:
                raise Stale(f"Job {job['id']} changed meanwhile. Nothing was saved; try again.")
        save_revisions(batch, actor, now)


def save_revisions(batch: Sequence[Revision], actor: Actor, now: datetime) -> None:
    """The jobs must be locked. Those with a new `after` are left for the caller to link and then plan."""
    alike = defaultdict(list)
    for job, values, *_ in batch:
        alike[frozenset(values)].append({"id": job["id"], **values})
    for rows in alike.values():
        update_rows(Job, rows)
    # A success that met the old condition must not count as the failure that the new one waits for.
    if reconditioned := [job["id"] for job, values, *_ in batch if "when" in values]:
        Dependency.objects.filter(job_id__in=reconditioned).update(met_by=None)
    audit.record_all(_audit_entry(each, actor) for each in batch)
    plan_jobs([each.job["id"] for each in batch if each.after is None], now)


def link_jobs(upstreams: Mapping[int, Sequence[int]], now: datetime) -> None:
    """Replace what each of many jobs runs after, and plan them. Raises Cycle."""
    if not upstreams:
        return
    lock_dependencies()
    graph, dropped = defaultdict(list), []
    for row_id, job_id, upstream_id in Dependency.objects.values_list("id", "job_id", "upstream_id"):
        if job_id not in upstreams:
            graph[job_id].append(upstream_id)
        elif upstream_id not in upstreams[job_id]:
            dropped.append(row_id)
    _refuse_cycles(upstreams, graph)
    for batch in batches(dropped):
        Dependency.objects.filter(id__in=batch).delete()
    set_upstreams(upstreams, now, are_new=True)  # Which spares each job a search for cycles.
    plan_jobs(upstreams, now)


def _refuse_cycles(changed: Mapping[int, Sequence[int]], others: dict[int, list[int]]) -> None:
    graph = dict(changed)
    frontier = [upstream for ids in changed.values() for upstream in ids]
    while frontier:
        if (job_id := frontier.pop()) in others:
            graph[job_id] = others.pop(job_id)
            frontier += graph[job_id]
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        raise Cycle(error.args[1][::-1]) from None


def _audit_entry(each: Revision, actor: Actor) -> dict[str, Any]:
    job = each.job
    new = {name: value for name, value in each.values.items() if value != job[name]}
    if each.after is not None:
        new["after"] = each.after
    return audit.entry(
        actor,
        each.action,
        job["title"] or job["command"],
        store_id=job["store_id"],
        job_id=job["id"],
        old={name: job[name] for name in new},
        new=new,
    )
