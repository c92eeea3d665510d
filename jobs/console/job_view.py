"""A job's page."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from jobs.catalog.queries import parse_query
from jobs.console.charts import Bar, bar_chart
from jobs.console.pages import ConsoleRequest, enter_scope, page
from jobs.console.site.changes import describe
from jobs.console.wording import exact_time, short_duration, short_time
from jobs.domain.errors import NotFound
from jobs.domain.states import DEFAULT_PRIORITY, SITE_STORE, JobStatus
from jobs.models import AuditEntry, Calendar, Job, Member, Run
from jobs.reports.cluster import Cluster
from jobs.reports.job_rows import job_rows
from jobs.reports.run_list import elapsed, run_rows

_CHARTED, _LISTED, _NEIGHBOURS = 60, 10, 12


def find_job(request: ConsoleRequest, job_id: int) -> Job:
    """The job, with the page put under its store."""
    job = Job.objects.filter(id=job_id).first()
    if job is None or not request.actor.may_see(store_id := job.store_id or SITE_STORE):
        raise NotFound(f"There is no job {job_id}.")
    enter_scope(request, store_id)
    return job


@page(methods=("GET", "HEAD"))
def job_page(request: ConsoleRequest, job_id: int) -> HttpResponse:
    job = find_job(request, job_id)
    if job.is_broadcast and request.actor.sees_site:
        return redirect("console:broadcast", job.id)
    cluster = Cluster(request.now)
    [row] = job_rows([job], cluster, _CHARTED)
    latest = Run.objects.filter(id__in=[run.id for run in row.runs[:_LISTED]]).order_by("-started", "-id")
    changes = AuditEntry.objects.filter(job=job, store_id=request.scope.id).order_by("-id")[:_LISTED]
    context = {
        "title": str(job),
        "job": job,
        "row": row,
        "may_act": request.may_manage and job.status != JobStatus.DELETED,
        "params": list(parse_query(job.query).items()),
        "owner": Member.objects.select_related("user").filter(jobs=job).first(),
        "calendar": job.calendar_id and Calendar.objects.filter(id=job.calendar_id).first(),
        "priority": job.priority or DEFAULT_PRIORITY,
        "next_times": row.next_times(request.now),
        "durations": _durations(row.runs, request.now),
        "rows": run_rows(list(latest), {node.id for node in cluster.nodes}, request.now),
        "audit": describe(list(changes)),
        "before": _neighbours(request, Job.objects.filter(dependants__job=job), cluster),
        "after": _neighbours(request, Job.objects.filter(dependencies__upstream=job), cluster),
    }
    return render(request, "console/jobs/page.html", context)


def _durations(runs: Sequence[Run], now: datetime) -> dict[str, Any] | None:
    bars = []
    for place, run in enumerate(run for run in reversed(runs) if run.ended):
        seconds, started = elapsed(run, now) or 0.001, run.started or now
        title = f"{exact_time(started)}: {short_duration(seconds)}, {run.reason or 'succeeded'}"
        tick = short_time(started, now) if place % 20 == 0 else ""
        bars.append(
            Bar(seconds, title, seconds if run.reason else 0, reverse("console:run", args=[run.id]), tick)
        )
    return bar_chart(bars, "How long recent runs took", short_duration, _CHARTED // 2) if bars else None


def _neighbours(request: ConsoleRequest, jobs: QuerySet[Job], cluster: Cluster) -> dict[str, Any]:
    if not request.actor.sees_site:
        jobs = jobs.filter(store_id__in=request.actor.roles)
    found = list(jobs.order_by("id")[: _NEIGHBOURS + 1])
    return {"rows": job_rows(found[:_NEIGHBOURS], cluster, 1), "has_more": len(found) > _NEIGHBOURS}
