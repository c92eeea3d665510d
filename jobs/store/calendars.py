"""Calendars of excluded times. They belong to the site, and any store's jobs may use them."""

from collections.abc import Mapping
from typing import Any

from jobs.domain.access import Actor
from jobs.domain.calendars import parse_exclusions
from jobs.domain.errors import Invalid, Refused
from jobs.domain.states import PLANNED_STATUSES, JobStatus
from jobs.models import Calendar, Job
from jobs.store import audit, editing
from jobs.store.planning import plan_jobs
from jobs.store.transactions import Wake, writing

FIELDS = ("name", "country", "dates", "windows")
_LONGEST = {"country": 20, "dates": 200_000, "windows": 200_000}


def create_calendar(values: Mapping[str, Any], actor: Actor) -> int:
    """`values` has a name, and any of country, dates and windows."""
    actor.require()
    with writing():
        valid = read_calendar(values)
        calendar = Calendar.objects.create(**valid)
        audit.record(actor, "create calendar", calendar, new={name: v for name, v in valid.items() if v})
        return calendar.id


def change_calendar(
    calendar_id: int, values: Mapping[str, Any], actor: Actor, *, version: int | None = None
) -> None:
    """Change the given fields, and plan the calendar's jobs again."""
    actor.require()
    with writing(Wake.RUNS) as now:
        editing.take_turns()
        calendar = editing.lock(Calendar, calendar_id, "calendar", version)
        valid = read_calendar({**_values_of(calendar), **values}, calendar.id)
        if editing.change(calendar, actor, "change calendar", valid):
            jobs = calendar.jobs.filter(status__in=PLANNED_STATUSES)
            plan_jobs(list(jobs.values_list("id", flat=True)), now)


def delete_calendar(calendar_id: int, actor: Actor, *, version: int | None = None) -> None:
    """Refused while a job that could still run uses it. Ended and deleted jobs just lose it."""
    actor.require()
    with writing():
        calendar = editing.lock(Calendar, calendar_id, "calendar", version)
        if job := calendar.jobs.exclude(status__in=(JobStatus.ENDED, JobStatus.DELETED)).first():
            raise Refused(
                f"{calendar} is in use, by job {job.id} ({job}). Change or delete the jobs that use it first."
            )
        audit.record(actor, "delete calendar", calendar, old=_values_of(calendar))
        Job.objects.filter(calendar=calendar).update(calendar=None)
        calendar.delete()


def read_calendar(values: Mapping[str, Any], own_id: Any = None) -> dict[str, str]:
    """Validate a calendar's fields, inside a transaction."""
    if unknown := values.keys() - FIELDS:
        raise Invalid(dict.fromkeys(unknown, f"A calendar has only: {', '.join(FIELDS)}."))
    valid = editing.read(
        name=(editing.required_text(100), values.get("name")),
        **{name: (_exclusion_reader(name), values.get(name)) for name in _LONGEST},
    )
    editing.take_turns()
    if Calendar.objects.filter(name__iexact=valid["name"]).exclude(id=own_id).exists():
        raise Invalid({"name": f"The name {valid['name']} is taken."})
    return valid


def _exclusion_reader(name: str) -> editing.Reader:
    def reader(value: Any) -> str:
        text = editing.optional_text(_LONGEST[name])(value).replace("\r\n", "\n")
        parse_exclusions(**dict.fromkeys(_LONGEST, "") | {name: text})
        return str(text.upper() if name == "country" else text)

    return reader


def _values_of(calendar: Calendar) -> dict[str, str]:
    return {name: getattr(calendar, name) for name in FIELDS}
