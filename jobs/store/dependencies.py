"""Jobs that run after other jobs."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from django.db.models import OuterRef, Subquery

from jobs.domain.errors import Invalid
from jobs.domain.states import EVERY_NODE_COMMAND, JobStatus, RunState, When
from jobs.models import Dependency, ExclusiveGroup, Job, Run
from jobs.store.objections import SENDS_ONLY
from jobs.store.planning import plan_jobs, plan_soon
from jobs.store.rows import batches, insert_rows, select_rows, update_rows


def set_upstreams(upstreams: Mapping[int, Sequence[int]], now: datetime, *, are_new: bool = False) -> None:
    """Replace what each job runs after. New jobs have no dependants, so they cannot close a cycle."""
    followed = {upstream for ids in upstreams.values() for upstream in ids}
    _refuse_senders(followed)
    if not are_new:
        lock_dependencies()
        for job_id, ids in upstreams.items():
            refuse_cycle(job_id, ids)
            Dependency.objects.filter(job_id=job_id).exclude(upstream_id__in=ids).delete()
    pairs = [
        {"job_id": job_id, "upstream_id": upstream} for job_id, ids in upstreams.items() for upstream in ids
    ]
    insert_rows(Dependency, pairs, on_conflict="ON CONFLICT DO NOTHING")
    plan_jobs(followed, now)  # Their runs now have consequences.


def _refuse_senders(upstream_ids: set[int]) -> None:
    for job_id, command in select_rows(Job, ("id", "command"), "id", upstream_ids):
        if command == EVERY_NODE_COMMAND:
            raise Invalid({"after": f"Job {job_id} runs on every node. {SENDS_ONLY}"})


def count_ended_upstreams(job_ids: Sequence[int], now: datetime) -> None:
    """A one-off may end before the job that follows it is added. It will not run again, so it counts."""
    upstreams = Dependency.objects.filter(job_id__in=job_ids).values("upstream_id")
    last = Run.objects.filter(job=OuterRef("id")).order_by("-started")[:1]
    ended = Job.objects.filter(id__in=upstreams, status=JobStatus.ENDED).values_list(
        "id", Subquery(last.values("id")), Subquery(last.values("state"))
    )
    outcomes = {job_id: (run_id, state == RunState.COMPLETED) for job_id, run_id, state in ended if run_id}
    pass_on(outcomes, now, set(job_ids))


def lock_dependencies() -> None:
    # Two edits could each add half of a cycle, so they take turns on a row that no job's group can be.
    ExclusiveGroup.objects.select_for_update().get_or_create(name="")


def refuse_cycle(job_id: int, upstream_ids: Sequence[int]) -> None:
    seen: set[int] = set()
    frontier = set(upstream_ids)
    while frontier:
        if job_id in frontier:
            raise Invalid({"after": "That would make a cycle: the job would have to run after itself."})
        seen |= frontier
        edges = (Dependency.objects.filter(job_id__in=batch) for batch in batches(list(frontier)))
        frontier = {found for batch in edges for found in batch.values_list("upstream_id", flat=True)} - seen


def pass_on(outcomes: Mapping[int, tuple[int, bool]], now: datetime, only: set[int] | None = None) -> bool:
    """Tell dependants, or `only` some, of each upstream job's (run, succeeded). False if there were none."""
    rows = select_rows(Dependency, ("id", "job_id", "upstream_id"), "upstream_id", outcomes)
    rows = [row for row in rows if only is None or row[1] in only]
    waits_for = dict(select_rows(Job, ("id", "when"), "id", {job_id for _, job_id, _ in rows}))
    met, dependants = [], set()
    for key, job_id, upstream_id in rows:
        run_id, succeeded = outcomes[upstream_id]
        if job_id in waits_for and succeeded != (waits_for[job_id] == When.FAILURE):
            met.append({"id": key, "met_by": run_id})
            dependants.add(job_id)
    update_rows(Dependency, met)
    plan_soon(dependants, now)
    return bool(dependants)
