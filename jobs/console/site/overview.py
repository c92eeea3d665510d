"""The Overview: what is broken, how busy it has been, and what runs next."""

from datetime import timedelta
from typing import Any

from django.http import HttpResponse
from django.urls import reverse
from django.utils import timezone

from jobs.console.charts import Bar, bar_chart
from jobs.console.pages import ConsoleRequest, page
from jobs.console.site.shared import name_stores, show, shown_store
from jobs.domain.spellings import count_of
from jobs.models import Job
from jobs.reports import activity, troubles, upcoming
from jobs.reports.cluster import Cluster
from jobs.reports.retention import days_kept, keeper_of

_COMING = timedelta(hours=3)
# name: (label, bars, hours in each, bars between ticks, the ticks' format)
_SPANS = {"day": ("24 hours", 24, 1, 4, "%H:%M"), "week": ("7 days", 42, 4, 6, "%a")}


@page(methods=("GET", "HEAD"))
def overview(request: ConsoleRequest) -> HttpResponse:
    store_id, now, cluster = shown_store(request), request.now, Cluster(request.now)
    kinds = [
        _kind("Failing", "failing", "failing", troubles.failing(store_id, now)),
        _kind("Late", "late", "late", troubles.late(store_id, cluster)),
        _kind("Stuck", "stuck", "running", troubles.stuck(store_id, cluster)),
        _kind("Cannot be planned", "broken", "", troubles.unplannable(store_id)),
    ]
    jobs = Job.objects.in_bulk({each.job_id for kind in kinds for each in kind["listed"]})
    for kind in kinds:
        kind["listed"] = [(jobs[each.job_id], each) for each in kind["listed"] if each.job_id in jobs]
    agendas = {
        "Next 3 hours": upcoming.agenda(store_id, now, now + _COMING),
        "Tonight": upcoming.agenda(store_id, *upcoming.tonight(now, timezone.get_current_timezone())),
    }
    visits = [visit for agenda in agendas.values() for visit in agenda.timed + agenda.frequent]
    name_stores([*jobs.values(), *(visit.job for visit in visits)])
    return show(
        request,
        "overview",
        "Overview",
        is_site=store_id is None,
        kinds=kinds,
        has_troubles=bool(jobs),
        running=troubles.taken(store_id).count(),
        nodes=len(cluster.nodes),
        agendas={heading: _listed(agenda, store_id is None) for heading, agenda in agendas.items()},
        history=activity.history_size(store_id),
        days_kept=days_kept(keeper_of(store_id)),
        **_activity(request, store_id),
    )


def _kind(label: str, badge: str, status_filter: str, found: troubles.Troubles) -> dict[str, Any]:
    count = f"{troubles.MOST_COUNTED}+" if found.count > troubles.MOST_COUNTED else found.count
    listing = {"listed": found.listed, "has_more": found.count > len(found.listed)}
    return {"label": label, "badge": badge, "filter": status_filter, "count": count, **listing}


def _listed(agenda: upcoming.Agenda, is_site: bool) -> dict[str, Any]:
    """Lines are made here, as template tags would take most of the page's time."""

    def line(visit: upcoming.Visit) -> dict[str, str]:
        return {
            "clock": f"{timezone.localtime(visit.at):%H:%M}",
            "title": str(visit.job),
            "url": reverse("console:job", args=[visit.job.id]),
            "note": f"{visit.job.store} · {visit.schedule}" if is_site else visit.schedule,
        }

    return agenda._asdict() | {"timed": [*map(line, agenda.timed)], "frequent": [*map(line, agenda.frequent)]}


def _activity(request: ConsoleRequest, store_id: int | None) -> dict[str, Any]:
    span = request.GET.get("span", "")
    span = span if span in _SPANS else "day"
    label, count, hours, tick_step, tick_format = _SPANS[span]
    periods = activity.runs_over_time(store_id, request.now, count, hours)
    bars = []
    for place, period in enumerate(periods):
        start = timezone.localtime(period.start)
        title = f"From {start:%a %H:%M}: {count_of(period.runs, 'run')}, {period.failures:,} failed"
        tick = "" if place % tick_step else start.strftime(tick_format)
        bars.append(Bar(period.runs, title, period.failures, tick=tick))
    runs, failures = sum(bar.value for bar in bars), sum(bar.bad for bar in bars)
    summary = f"{count_of(int(runs), 'run')} in the last {label}, {failures:,} failed"
    spans = [(name, each[0], name == span) for name, each in _SPANS.items()]
    return {"chart": bar_chart(bars, summary), "summary": summary, "spans": spans}
