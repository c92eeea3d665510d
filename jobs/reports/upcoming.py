"""What will run in a span of time, such as tonight."""

from datetime import datetime, time, timedelta, tzinfo
from typing import NamedTuple

from django.db.models import QuerySet

from jobs.domain.errors import BadSchedule
from jobs.models import Calendar, Job, NextRun
from jobs.reports.schedules import schedule_of

MOST_JOBS = 100
_EVENING, _SMALL_HOURS, _MORNING = time(18), time(3), time(6)
_OFTEN = timedelta(hours=1)


class Visit(NamedTuple):
    """A job's first run in the span."""

    at: datetime
    job: Job
    schedule: str
    is_frequent: bool


class Agenda(NamedTuple):
    begins: datetime
    ends: datetime
    timed: list[Visit]
    frequent: list[Visit]  # Hourly or more often. Apart, or they would bury the rest.
    is_partial: bool


def tonight(now: datetime, zone: tzinfo) -> tuple[datetime, datetime]:
    """The coming night on the viewer's clock, or until 03:00 what is left of this one."""
    local = now.astimezone(zone)
    day = local.date() - timedelta(days=local.time() < _SMALL_HOURS)
    evening = datetime.combine(day, _EVENING, zone)
    return max(evening, now), datetime.combine(day + timedelta(days=1), _MORNING, zone)


def agenda(store_id: int | None, begins: datetime, ends: datetime) -> Agenda:
    """Of one store, or with None of all. A job that is due earlier is listed if it comes round again."""
    waiting: QuerySet[NextRun] = NextRun.objects.filter(paused=False).select_related("job")
    waiting = waiting if store_id is None else waiting.filter(job__store_id=store_id)
    idle = waiting.filter(node=None)
    parts = [
        list(rows[: MOST_JOBS + 1])
        for rows in (
            idle.filter(start__gte=begins, start__lt=ends).order_by("start"),
            idle.filter(start__lt=begins).order_by("-start"),
            waiting.filter(node__isnull=False),
        )
    ]
    rows = {row.id: row for part in parts for row in part[:MOST_JOBS]}.values()
    calendars = Calendar.objects.in_bulk({row.job.calendar_id for row in rows} - {None})
    visits = [visit for row in rows if (visit := _visit(row, calendars, begins)) and visit.at < ends]
    visits.sort(key=lambda visit: (visit.at, visit.job.id))
    return Agenda(
        begins,
        ends,
        [visit for visit in visits if not visit.is_frequent][:MOST_JOBS],
        [visit for visit in visits if visit.is_frequent][:MOST_JOBS],
        any(len(part) > MOST_JOBS for part in parts),
    )


def _visit(row: NextRun, calendars: dict[int, Calendar], begins: datetime) -> Visit | None:
    try:
        schedule = schedule_of(row.job, calendars)
        if row.node_id is None and row.start >= begins:
            at: datetime | None = row.start
        else:
            at = schedule.next_after(begins - timedelta.resolution) if schedule.repeats else None
        again = at and schedule.repeats and schedule.next_after(max(at, row.due or at))
    except BadSchedule:
        return None
    words = "After other jobs" if row.job.when else schedule.in_words()
    return Visit(at, row.job, words, bool(again and again - at <= _OFTEN)) if at else None
