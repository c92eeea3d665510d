"""The Scheduler Status Display: a tab of jobs and a tab of runs."""

from collections.abc import Iterable
from datetime import datetime, time, timedelta
from typing import Any

from django import forms
from django.http import HttpResponseBase
from django.shortcuts import render
from django.utils.timezone import make_aware

from jobs.console.pages import ConsoleRequest, page
from jobs.console.site.shared import id_field, valid_filters
from jobs.domain.states import BROADCAST_POOL
from jobs.models import Job
from jobs.reports import job_list, run_list
from jobs.reports.cluster import Cluster, live_nodes
from jobs.reports.exports import jobs_csv, runs_csv
from jobs.reports.job_rows import job_rows
from jobs.reports.paging import page_of

TITLE = "Scheduler Status Display"
_STRIP = 10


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
    sort = _choice("Sort", "", job_list.SORT_NAMES)


class RunFilters(Filters):
    result = _choice("Result", "Any result", run_list.RESULTS)
    job = id_field(required=False)
    sort = _choice("Sort", "", run_list.SORT_NAMES)


@page(methods=("GET", "HEAD"))
def status(request: ConsoleRequest) -> HttpResponseBase:
    form, cluster = JobFilters(request.GET), Cluster(request.now)
    wanted = valid_filters(form)
    sort = wanted.pop("sort") or job_list.NEWEST_FIRST
    order = job_list.order_of(sort)
    is_filtered = any(wanted.values())
    jobs = job_list.find_jobs(request.scope.id, request.now, search=wanted.pop("q"), **wanted)
    if not is_filtered:
        jobs = jobs.filter(parent=None)  # The job that makes broadcasts shows the last one.
    if request.GET.get("format") == "csv":
        return jobs_csv(jobs, order, cluster)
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
    sort = wanted.pop("sort") or run_list.NEWEST_FIRST
    is_filtered, job_id = any(wanted.values()), wanted.pop("job")
    matches = run_list.find_runs(request.scope.id, search=wanted.pop("q"), job_id=job_id, **wanted)
    if request.GET.get("format") == "csv":
        return runs_csv(matches, sort, Cluster(request.now))
    found = page_of(matches, sort, request.GET.get("cursor"))
    context = {"title": TITLE, "form": form, "sort": sort, "is_filtered": is_filtered, "page": found}
    context["rows"] = run_list.run_rows(found.rows, alive, request.now)
    context["of_job"] = job_id and Job.objects.filter(id=job_id, store_id=request.scope.id).first()
    return render(request, "console/runs/list.html", context)
