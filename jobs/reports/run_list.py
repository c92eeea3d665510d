"""Finding runs, by the indexes that history has."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet
from django.db.models.functions import Left

from jobs.domain.states import RUNNING_STATES, RunState
from jobs.models import Job, NextRun, Run, RunError
from jobs.reports.job_list import matching

NEWEST_FIRST = "-started"
SORT_NAMES = ("started", NEWEST_FIRST)
RESULTS = ("failed", "succeeded", "running")
_MOST_JOBS_SEARCHED = 10_000
_BRIEF = ("id", "job", "state", "started", "ended", "reason", "value", "node", "progress")


def find_runs(
    store_id: int | None,
    *,
    search: str = "",
    result: str = "",
    job_id: int | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> QuerySet[Run]:
    """With no `store_id`, every store's. Page them by `started`. `search` looks at their jobs."""
    of_store = Q() if store_id is None else Q(store_id=store_id)
    bounds = {"job_id": job_id, "started__gte": since, "started__lt": until}
    runs = Run.objects.filter(of_store, **{name: at for name, at in bounds.items() if at is not None})
    if search:
        jobs = Job.objects.filter(matching(search), of_store).values_list("id", flat=True)
        # As a list, so that the database knows how few they are.
        if len(ids := list(jobs[: _MOST_JOBS_SEARCHED + 1])) > _MOST_JOBS_SEARCHED:
            ids = jobs  # type: ignore[assignment]
        runs = runs.filter(job_id__in=ids)
    return runs.filter(with_result(result)) if result else runs


def with_result(result: str) -> Q:
    """Runs with one of RESULTS."""
    if result == "running":
        return Q(id__in=list(NextRun.objects.filter(node__isnull=False).values_list("run_id", flat=True)))
    return Q(reason__isnull=False) if result == "failed" else Q(state=RunState.COMPLETED)


def recent_runs(job_ids: Collection[int], count: int) -> dict[int, list[Run]]:
    """The latest runs of up to 500 jobs, newest first: one query, and one short index range a job."""
    found: dict[int, list[Run]] = defaultdict(list)
    if job_ids:
        latest = (
            Run.objects.filter(job_id=0, started__isnull=False).order_by("-started").only(*_BRIEF)[:count]
        )
        sql = latest.query.sql_with_params()[0]
        every = " UNION ALL ".join([f"SELECT * FROM ({sql}) AS latest"] * len(job_ids))
        for run in sorted(
            Run.objects.raw(every, list(job_ids)), key=lambda run: (run.started, run.id), reverse=True
        ):
            found[run.job_id].append(run)
    return found


def causes_of(runs: Sequence[Run]) -> dict[int, str]:
    """The first line of each failed run's error."""
    errors = RunError.objects.filter(run_id__in=[run.id for run in runs if run.reason])
    return {
        run_id: (text or "").strip().partition("\n")[0]
        for run_id, text in errors.values_list("run_id", Left("text", 300))
    }


def outcome(run: Any, live_node_ids: Collection[int]) -> str:
    """Of a Run or BroadcastRun: succeeded, failed, running, or suspect if its node has gone silent."""
    if run.state in RUNNING_STATES:
        return "running" if run.node_id in live_node_ids else "suspect"
    return "succeeded" if run.state == RunState.COMPLETED else "failed"


def elapsed(run: Any, now: datetime) -> float | None:
    end = run.ended or (now if run.state in RUNNING_STATES else None)
    return max((end - run.started).total_seconds(), 0) if end and run.started else None


def split_queue(queue: str | None) -> tuple[str, str, str]:
    """The host, clone id and pool in SCSQUEUE."""
    host, _, rest = (queue or "").partition(":")
    clone_id, _, pool = rest.rpartition(":")
    return host, clone_id, pool


def jobs_of(rows: Sequence[Any]) -> dict[int, Job]:
    """Each row's job, with a stand-in for one whose own row was removed by hand."""
    ids = {row.job_id for row in rows}
    jobs = Job.objects.defer("description").in_bulk(ids)
    return {job_id: jobs.get(job_id) or Job(id=job_id, command=f"Job {job_id}", status="D") for job_id in ids}


def run_rows(found: Sequence[Run], alive: set[int], now: datetime) -> list[dict[str, Any]]:
    jobs, causes = jobs_of(found), causes_of(found)
    return [
        {
            "run": run,
            "job": jobs[run.job_id],
            "outcome": outcome(run, alive),
            "seconds": elapsed(run, now),
            "cause": causes.get(run.id, ""),
            "returned": (run.text or "") if run.value is None else run.value,
            "node": split_queue(run.queue)[1],
        }
        for run in found
    ]


def retry_chain(run: Run, most: int = 20) -> list[Run]:
    """The attempts around this one, oldest first."""
    runs = Run.objects.filter(job_id=run.job_id)
    if run.started is None:
        return [run]
    earlier = {each.id: each for each in runs.filter(started__lte=run.started).order_by("-started")[:most]}
    later = {each.retry_of: each for each in runs.filter(started__gte=run.started).order_by("started")[:most]}
    chain = [run]
    while before := earlier.pop(chain[0].retry_of, None):
        chain.insert(0, before)
    while after := later.pop(chain[-1].id, None):
        chain.append(after)
    return chain
