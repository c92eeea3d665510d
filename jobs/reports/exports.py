"""Lists of jobs and runs as CSV."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.db.models import QuerySet
from django.http import StreamingHttpResponse

from jobs.models import Job, Run
from jobs.reports.cluster import Cluster
from jobs.reports.job_rows import MOST_AT_ONCE, job_rows
from jobs.reports.paging import Pager, page_of, pages_of
from jobs.reports.run_list import run_rows
from jobs.reports.spreadsheets import csv_response

_JOB_COLUMNS = "id title command parameters schedule state last_result last_start last_end next_run pool why"
_RUN_COLUMNS = "id job title command result reason returned due start end seconds cpu attempt queue error"


def jobs_csv(jobs: QuerySet[Job], order: str, cluster: Cluster) -> StreamingHttpResponse:
    batches = (_job_cells(page.rows, cluster) for page in pages_of(jobs, order, MOST_AT_ONCE))
    return csv_response("jobs", [*_JOB_COLUMNS.split(), "store"], batches)


def runs_csv(
    runs: QuerySet[Run], order: str, cluster: Cluster, pager: Pager = page_of
) -> StreamingHttpResponse:
    alive, pages = {node.id for node in cluster.nodes}, pages_of(runs, order, pager=pager)
    batches = (map(_run_cells, run_rows(page.rows, alive, cluster.now)) for page in pages)
    return csv_response("runs", [*_RUN_COLUMNS.split(), "store"], batches)


def _job_cells(jobs: Sequence[Job], cluster: Cluster) -> Iterator[tuple[object, ...]]:
    for row in job_rows(jobs, cluster, 1):
        job, last = row.job, row.last
        result = f"{row.broadcast.state}, {row.broadcast.summary}" if row.broadcast else "".join(row.outcomes)
        yield (
            *(job.id, job.title, job.command, job.query, row.schedule_in_words, row.standing.state, result),
            *(last and last.started, last and last.ended, row.next_start, job.pool_name, row.standing.why),
            job.store_id,
        )


def _run_cells(row: dict[str, Any]) -> tuple[object, ...]:
    run, job = row["run"], row["job"]
    return (
        *(run.id, job.id, job.title, job.command, row["outcome"], run.reason, row["returned"]),
        *(run.due or run.start, run.started, run.ended, row["seconds"], run.cpu),
        *(run.attempt, run.queue, row["cause"], run.store_id),
    )
