"""Run now, Pause, Resume, Delete and Change, for the ticked jobs or for one."""

from collections.abc import Callable
from functools import partial

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from jobs.console.pages import ConsoleRequest, action, go_back, scoped_url, way_back
from jobs.console.site.shared import time_field, valid_filters
from jobs.domain.errors import Invalid, NotFound, Refused
from jobs.domain.spellings import count_of
from jobs.models import Job
from jobs.store import control
from jobs.store.keywords import row_id

# action: (what does it, what the job then is)
_ACTIONS: dict[str, tuple[Callable[..., None], str]] = {
    "run": (control.run_now, "queued to run now"),
    "pause": (control.pause, "paused"),
    "resume": (control.resume, "resumed"),
    "delete": (control.delete, "deleted"),
}
_REFUSALS_SHOWN = 5


class PauseForm(forms.Form):
    until = time_field(required=False)


@action("manager")
def act(request: ConsoleRequest) -> HttpResponse:
    jobs, name = _ticked(request), request.POST.get("action", "")
    if name == "change":
        if len(jobs) > 1:
            raise Refused("Tick just one job to change.")
        back = way_back(request, scoped_url("status", request.scope.id))
        return redirect(reverse("console:job_change", args=[jobs[0].id], query={"next": back}))
    if name not in _ACTIONS:
        raise Refused("That form is incomplete. Reload the page and try again.")
    if name == "delete" and not request.POST.get("confirmed"):
        return render(
            request,
            "console/jobs/delete.html",
            {"title": f"Delete {count_of(len(jobs), 'job')}?", "jobs": jobs},
        )
    perform, result = _ACTIONS[name]
    if name == "pause":
        perform = partial(perform, until=valid_filters(PauseForm(request.POST))["until"])
    done, refusals = [], []
    for job in jobs:
        try:
            perform(job.id, request.actor)
            done.append(job)
        except Invalid:
            raise
        except Refused as refusal:
            refusals.append(str(refusal))
    if done:
        messages.success(
            request, f"{done[0]} is {result}." if len(done) == 1 else f"{len(done)} jobs are {result}."
        )
    if refusals:
        more = len(refusals) - _REFUSALS_SHOWN
        messages.error(
            request, " ".join(refusals[:_REFUSALS_SHOWN]) + (f" And {more} more." if more > 0 else "")
        )
    return go_back(request, scoped_url("status", request.scope.id) if name == "delete" else "")


def _ticked(request: ConsoleRequest) -> list[Job]:
    try:
        ids = set(map(row_id, request.POST.getlist("job")))
    except ValueError:
        raise NotFound("There is no such job.") from None
    if not ids:
        raise Refused("Tick a job first.")
    jobs = list(Job.objects.filter(id__in=ids, store_id=request.scope.id).order_by("id"))
    if missing := ids - {job.id for job in jobs}:
        raise NotFound(f"There is no job {min(missing)}.")
    return jobs
