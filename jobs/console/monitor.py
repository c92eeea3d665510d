"""The Monitor, and the two changes of STATUS that it allows."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from jobs.console.pages import ConsoleRequest, action, go_back, page, scoped_url
from jobs.console.site.shared import posted_id, valid_filters
from jobs.domain.errors import Refused
from jobs.reports.cluster import Cluster
from jobs.reports.monitor import MOST_STEPS, monitor_window
from jobs.store import control


class Steps(forms.Form):
    backward = forms.IntegerField(min_value=0, max_value=MOST_STEPS, required=False)
    forward = forms.IntegerField(min_value=0, max_value=MOST_STEPS, required=False)


@page(methods=("GET", "HEAD"))
def monitor(request: ConsoleRequest) -> HttpResponse:
    steps = {name: count or 0 for name, count in valid_filters(Steps(request.GET)).items()}
    window = monitor_window(request.scope.id, Cluster(request.now), **steps)
    further = {
        name: scoped_url("monitor", request.scope.id, **steps | {name: steps[name] + 1})
        for name, has_more in (("backward", window.has_earlier), ("forward", window.has_later))
        if has_more and steps[name] < MOST_STEPS
    }
    return render(request, "console/monitor.html", {"title": "Monitor", "window": window, **further})


@action("manager")
def change_status(request: ConsoleRequest) -> HttpResponse:
    change = request.POST.get("was"), request.POST.get("status")
    if change == ("SCHEDULED", "QUEUED"):
        control.run_now(posted_id(request, "job"), request.actor, row_version=posted_id(request, "version"))
        messages.success(request, "The job is queued to run now.")
    elif change == ("RUNNING", "KILL"):
        control.kill_run(run_id := posted_id(request, "run"), request.actor)
        messages.success(request, f"Run {run_id} is being killed.")
    else:
        raise Refused("A status can change only from SCHEDULED to QUEUED, or from RUNNING to KILL.")
    return go_back(request)
