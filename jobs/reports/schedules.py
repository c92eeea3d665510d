"""A job's schedule, from its row."""

from collections.abc import Mapping
from typing import Any
from zoneinfo import ZoneInfo

from django.conf import settings

from jobs.domain.errors import BadSchedule
from jobs.domain.schedules import Schedule
from jobs.domain.zones import find_zone
from jobs.models import Calendar


def schedule_of(job: Any, calendars: Mapping[int, Calendar] | None = None) -> Schedule:
    """Of a Job or JobFacts. Raises BadSchedule. `calendars` saves a query for each job that has one."""
    exclusions = None
    if job.calendar_id is not None:
        if calendars is None:
            calendars = Calendar.objects.in_bulk([job.calendar_id])
        if job.calendar_id not in calendars:
            raise BadSchedule(f"There is no calendar {job.calendar_id}.")
        exclusions = calendars[job.calendar_id].exclusions()
    zone: ZoneInfo = find_zone((job.timezone or "").strip() or settings.TIME_ZONE)
    schedule = Schedule(job.start, zone, job.interval or 0, (job.cron or "").strip(), job.end, exclusions)
    schedule.validate()
    return schedule
