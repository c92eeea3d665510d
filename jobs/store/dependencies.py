"""Jobs that run after other jobs."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from django.db.models import OuterRef, Q, Subquery

from jobs.domain.errors import Invalid
from jobs.domain.states import EVERY_NODE_COMMAND, JobStatus, RunState, When
from jobs.models import Dependency, ExclusiveGroup, Job, Run
from jobs.store.objections import SENDS_ONLY
from jobs.store.planning import plan_jobs, plan_soon
from jobs.store.rows import batches, insert_rows, select_rows


def set_upstreams(upstreams: Mapping[int, Sequence[int]], now: datetime, *, are_new: bool = False) -> None:
    """Replace what each job runs after. New jobs have no dependants, so they cannot close a cycle."""
    _refuse_senders(sorted({upstream for ids in upstreams.values() for upstream in ids}))
    if not are_new:
        lock_dependencies()
        for job_id, ids in upstreams.items():
            refuse_cycle(job_id, ids)
            Dependency.objects.filter(job_id=job_id).exclude(upstream_id__in=ids).delete()
    pairs = [
        {"job_id": job_id, "upstream_id": upstream} for job_id, ids in upstreams.items() for upstream in ids
    ]
    insert_rows(Dependency, pairs, on_conflict="ON CONFLICT DO NOTHING")
    plan_jobs({pair["upstream_id"] for pair in pairs}, now)  # Their runs now have consequences.


def _refuse_senders(upstream_ids: Sequence[int]) -> None:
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
    pass_on(outcomes, now, Q(job_id__in=job_ids))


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


def pass_on(outcomes: Mapping[int, tuple[int, bool]], now: datetime, *only: Q) -> bool:
    """Tell dependants of each upstream job's (run, succeeded), and say whether there were any."""
    dependants: set[int] = set()
    for upstream_id, (run_id, succeeded) in outcomes.items():
        waits_for_failure = Q(job__when=When.FAILURE)
        met = Dependency.objects.filter(
            ~waits_for_failure if succeeded else waits_for_failure, *only, upstream_id=upstream_id
        )
        dependants |= set(met.values_list("job_id", flat=True))
        met.update(met_by=run_id)
    plan_soon(dependants, now)
    return bool(dependants)
