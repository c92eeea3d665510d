"""The Scheduler Status Display: a tab of jobs and a tab of runs."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time, timedelta
from typing import Any

from django import forms
from django.http import HttpResponseBase
from django.shortcuts import render
from django.utils.timezone import make_aware

from jobs.console.pages import ConsoleRequest, page
from jobs.console.site.shared import id_field, valid_filters
from jobs.console.spreadsheets import csv_response
from jobs.domain.states import BROADCAST_POOL
from jobs.models import Job, Run
from jobs.reports import job_list, run_list
from jobs.reports.cluster import Cluster, live_nodes
from jobs.reports.job_rows import job_rows
from jobs.reports.paging import page_of, pages_of

TITLE = "Scheduler Status Display"
_STRIP = 10
_JOB_COLUMNS = "id title command parameters schedule state last_result last_start last_end next_run pool why"
_RUN_COLUMNS = "id job title command result reason returned due start end seconds cpu attempt queue error"


def _choice(label: str, anything: str, values: Iterable[str]) -> forms.ChoiceField:
    return forms.ChoiceField(
        label=label,
        choices=[("", anything), *((value, value.capitalize()) for value in values)],
        required=False,
        widget=forms.Select({"class": "form-select", "aria-label": label}),
    )


class DayField(forms.DateField):
    """The start of a day in the viewer's zone, `shift` days on."""

    def __init__(self, label: str, shift: int = 0) -> None:
        super().__init__(
            label=label, required=False, widget=forms.DateInput({"type": "date", "class": "form-control"})
        )
        self.shift = timedelta(days=shift)

    def to_python(self, value: Any) -> datetime | None:
        if (day := super().to_python(value)) and not 1900 < day.year < 3000:
            raise forms.ValidationError("Give a year from 1901 to 2999.")
        return make_aware(datetime.combine(day + self.shift, time())) if day else None


class Filters(forms.Form):
    q = forms.CharField(label="Search", max_length=254, required=False)
    since = DayField("From")
    until = DayField("To", shift=1)


class JobFilters(Filters):
    state = _choice("State", "Any state", job_list.STATES)
    pool = forms.CharField(max_length=20, required=False)
    sort = _choice("Sort", "", [sign + name for name in job_list.SORTS for sign in ("", "-")])


class RunFilters(Filters):
    result = _choice("Result", "Any result", run_list.RESULTS)
    job = id_field(required=False)
    sort = _choice("Sort", "", ["started", "-started"])


@page(methods=("GET", "HEAD"))
def status(request: ConsoleRequest) -> HttpResponseBase:
    form, cluster = JobFilters(request.GET), Cluster(request.now)
    wanted = valid_filters(form)
    sort = wanted.pop("sort") or "-id"
    order = ("-" if sort.startswith("-") else "") + job_list.SORTS[sort.removeprefix("-")]
    is_filtered = any(wanted.values())
    jobs = job_list.find_jobs(request.scope.id, request.now, search=wanted.pop("q"), **wanted)
    if not is_filtered:
        jobs = jobs.filter(parent=None)  # The job that makes broadcasts shows the last one.
    if request.GET.get("format") == "csv":
        batches = (_job_cells(each.rows, cluster) for each in pages_of(jobs, order, 400))
        return csv_response("jobs", _JOB_COLUMNS.split(), batches)
    found = page_of(jobs, order, request.GET.get("cursor"))
    context = {"title": TITLE, "form": form, "sort": sort, "is_filtered": is_filtered, "page": found}
    context |= {
        "rows": job_rows(found.rows, cluster, _STRIP),
        "pools": sorted({*cluster.pool_names, BROADCAST_POOL}),
    }
    return render(request, "console/jobs/list.html", context)


@page(methods=("GET", "HEAD"))
def runs(request: ConsoleRequest) -> HttpResponseBase:
    form, alive = RunFilters(request.GET), {node.id for node in live_nodes(request.now)}
    wanted = valid_filters(form)
    sort = wanted.pop("sort") or "-started"
    is_filtered, job_id = any(wanted.values()), wanted.pop("job")
    matches = run_list.find_runs(request.scope.id, search=wanted.pop("q"), job_id=job_id, **wanted)
    if request.GET.get("format") == "csv":
        batches = (
            map(_run_cells, run_rows(each.rows, alive, request.now)) for each in pages_of(matches, sort)
        )
        return csv_response("runs", _RUN_COLUMNS.split(), batches)
    found = page_of(matches, sort, request.GET.get("cursor"))
    context = {"title": TITLE, "form": form, "sort": sort, "is_filtered": is_filtered, "page": found}
    context["rows"] = run_rows(found.rows, alive, request.now)
    context["of_job"] = job_id and Job.objects.filter(id=job_id, store_id=request.scope.id).first()
    return render(request, "console/runs/list.html", context)


def run_rows(found: Sequence[Run], alive: set[int], now: datetime) -> list[dict[str, Any]]:
    jobs, causes = run_list.jobs_of(found), run_list.causes_of(found)
    return [
        {
            "run": run,
            "job": jobs[run.job_id],
            "outcome": run_list.outcome(run, alive),
            "seconds": run_list.elapsed(run, now),
            "cause": causes.get(run.id, ""),
            "returned": (run.text or "") if run.value is None else run.value,
            "node": run_list.split_queue(run.queue)[1],
        }
        for run in found
    ]


def _job_cells(jobs: Sequence[Job], cluster: Cluster) -> Iterator[tuple[object, ...]]:
    for row in job_rows(jobs, cluster, 1):
        job, last = row.job, row.last
        result = f"{row.broadcast.state}, {row.broadcast.summary}" if row.broadcast else "".join(row.outcomes)
        yield (
            *(job.id, job.title, job.command, job.query, row.schedule_in_words, row.standing.state, result),
            *(last and last.started, last and last.ended, row.next_start, job.pool_name, row.standing.why),
        )


def _run_cells(row: dict[str, Any]) -> tuple[object, ...]:
    run, job = row["run"], row["job"]
    return (
        *(run.id, job.id, job.title, job.command, row["outcome"], run.reason, row["returned"]),
        *(
            run.due or run.start,
            run.started,
            run.ended,
            row["seconds"],
            run.cpu,
            run.attempt,
            run.queue,
            row["cause"],
        ),
    )
