from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.contrib import messages
from django.core import signing
from django.http import HttpResponse, HttpResponseRedirect, QueryDict
from django.shortcuts import render
from django.utils.timezone import get_current_timezone_name

from jobs.conf import config, has_mail_server
from jobs.console.job_form.form import JobForm, values_of
from jobs.console.job_form.preview import Preview, preview_of
from jobs.console.job_view import find_job
from jobs.console.pages import ConsoleRequest, enter_scope, page, scoped_url, way_back
from jobs.console.site.broadcasts import find_broadcast
from jobs.console.site.shared import posted, posted_id
from jobs.domain.errors import Invalid, Refused, Stale
from jobs.domain.states import SITE_STORE, JobStatus
from jobs.domain.zones import zone_names
from jobs.models import Dependency, Job, Member
from jobs.store import broadcasts, defining

# The groups that stay folded unless they hold a change or an error.
_GROUPS = {
    "Missed and excluded times": ("policy", "calendar", "end"),
    "Retries and timeout": ("retries", "retry_delay", "timeout", "pause_after", "backoff"),
    "User and alerts": ("member", "sender", "late_after", "stuck_after", "mail_output"),
    "Where it runs": ("pool", "priority", "host", "group"),
    "More": ("description", "name", "paused"),
}
_STALE = (
    "Someone else changed this job after you opened it, so nothing was saved. What you typed is still here. "
    "See what they did on the job's page, then press OK again to save only the fields that you changed."
)


@page("manager")
def new(request: ConsoleRequest) -> HttpResponse:
    return _create(request, "New Scheduled Job", _presets(request))


@page()
def duplicate(request: ConsoleRequest, job_id: int) -> HttpResponse:
    job = _job_to_edit(request, job_id)
    keywords = _keywords_of(job) | {"title": f"{str(job)[:247]} (copy)", "name": ""}
    if job.start < request.now:  # The copy must not make up for all of the original's past.
        del keywords["start"]
    return _create(request, "Duplicate Job", keywords)


@page()
def change(request: ConsoleRequest, job_id: int) -> HttpResponse:
    job = _job_to_edit(request, job_id)
    if job.status == JobStatus.DELETED:
        raise Refused("A deleted job cannot be changed. Duplicate it instead.")
    try:
        initial = signing.loads(request.POST.get("opened", ""), salt=f"job {job.id}")
    except signing.BadSignature:
        initial = values_of(_keywords_of(job))
    version = posted_id(request, "version") if request.method == "POST" else job.version or 0
    hidden = {"opened": signing.dumps(initial, salt=f"job {job.id}", compress=True), "version": version}
    form = JobForm(request, posted(request), initial)

    def save() -> str:
        try:
            is_changed = defining.change_job(job.id, form.changed_keywords(), request.actor, version=version)
        except Stale:
            hidden["version"] = job.version or 0
            raise Stale(_STALE) from None
        return f"{Job.objects.get(id=job.id)} is changed." if is_changed else "Nothing was changed."

    return _respond(request, f"Change {job}", form, save, job, hidden)


@page("site admin")
def new_broadcast(request: ConsoleRequest) -> HttpResponse:
    enter_scope(request, SITE_STORE)
    keywords = _presets(request)
    if like := request.GET.get("like", ""):
        earlier = defining.keywords_of(find_broadcast(like))
        keywords |= {name: value for name, value in earlier.items() if name not in ("start", "pool", "name")}
    form = JobForm(request, posted(request), values_of(keywords), is_broadcast=True)

    def save() -> str:
        job_id = broadcasts.broadcast(form.keywords(), request.actor)
        return f"{Job.objects.get(id=job_id)} is sent to every node."

    return _respond(request, "New Broadcast", form, save)


def _create(request: ConsoleRequest, title: str, keywords: dict[str, Any]) -> HttpResponse:
    form = JobForm(request, posted(request), values_of(keywords))

    def save() -> str:
        job_id = defining.create_job(form.keywords() | {"store": request.scope.id}, request.actor)
        return f"{Job.objects.get(id=job_id)} is scheduled."

    return _respond(request, title, form, save)


def _respond(
    request: ConsoleRequest,
    title: str,
    form: JobForm,
    save: Callable[[], str],
    job: Job | None = None,
    hidden: dict[str, Any] | None = None,
) -> HttpResponse:
    """The button `preview` shows the form again, with the chosen command's fields, and saves nothing."""
    back = way_back(request, scoped_url("status", request.scope.id))
    if "preview" not in request.POST and form.attempt(lambda _: save()):
        messages.success(request, form.result)
        return HttpResponseRedirect(back)
    as_typed = JobForm(
        request, posted(request) or _as_posted(form), dict(form.initial), is_broadcast=form.is_broadcast
    )
    context = {
        "title": title,
        "form": form,
        "job": job,
        "hidden": {**(hidden or {}), "next": back},
        "groups": _groups(form),
        "zones": zone_names().values(),
        "preview": _preview(as_typed, request, job),
        "mail_warning": _mail_warning(as_typed, request, job),
    }
    return render(request, "console/jobs/form.html", context)


def _as_posted(form: JobForm) -> QueryDict:
    data = QueryDict(mutable=True)
    for name, value in form.initial.items():
        data.setlist(name, value if isinstance(value, list) else [value])
    return data


def _groups(form: JobForm) -> list[dict[str, Any]]:
    groups = []
    for title, names in _GROUPS.items():
        if fields := [form[name] for name in names if name in form.fields]:
            is_open = form.is_bound and any(each.errors or each.name in form.changed_data for each in fields)
            groups.append({"title": title, "fields": fields, "is_open": is_open})
    return groups


def _preview(form: JobForm, request: ConsoleRequest, job: Job | None) -> Preview:
    if form.is_broadcast:
        return Preview("Once on every node", at_once="It runs as soon as you press OK.")
    if not form.is_valid():
        return Preview(problem="Some fields need mending.")
    try:
        return preview_of(form.keywords(), request.now, job, "start" in form.changed_keywords())
    except Invalid as invalid:
        return Preview(problem=" ".join(invalid.errors.values()))


def _mail_warning(form: JobForm, request: ConsoleRequest, job: Job | None) -> str:
    if not has_mail_server():
        return "No mail server is set (EMAIL_URL), so mail about failures waits unsent."
    member_id = job.member_id if job else request.actor.member_id
    with suppress(ValueError):
        member_id = int(form.data.get("member", ""))
    if form.data.get("sender", "").strip() or _address_of(member_id):
        return ""
    who = "Only the site's own destinations" if config().alert_to else "No one"
    return f"{who} will hear if it fails: it has no sender, and its user has no address."


def _presets(request: ConsoleRequest) -> dict[str, Any]:
    member_id = request.actor.member_id
    sender = _address_of(member_id) or getattr(request.user, "email", "")
    return {"member": member_id, "sender": sender, "timezone": get_current_timezone_name()}


def _address_of(member_id: int | None) -> str:
    member = Member.objects.select_related("user").filter(id__in=[member_id]).first()
    return member.address if member else ""


def _job_to_edit(request: ConsoleRequest, job_id: int) -> Job:
    job = find_job(request, job_id)
    request.actor.require(request.scope.id)
    if job.is_broadcast:
        raise Refused("A broadcast cannot be changed or duplicated. Send a new one.")
    return job


def _keywords_of(job: Job) -> dict[str, Any]:
    after = Dependency.objects.filter(job=job).values_list("upstream_id", flat=True)
    return defining.keywords_of(job, sorted(after))
