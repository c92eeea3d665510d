from typing import Any

from ninja import Query, Router
from pydantic import Field

from jobs.models import Calendar
from jobs.rest.access import Request, find
from jobs.rest.shapes import DONE, Given, Id, Page, Paging, RowVersion, Shown, Text, Version, page_of
from jobs.store import calendars

router = Router(tags=["Calendars"])


class CalendarState(Shown):
    id: int
    name: str
    country: str
    dates: str
    windows: str
    version: RowVersion


def _as_in_the_form(name: str) -> Any:
    return Field("", description=str(Calendar._meta.get_field(name).help_text))  # type: ignore[union-attr]


class NewCalendar(Given):
    name: Text
    country: Text = _as_in_the_form("country")
    dates: Text = _as_in_the_form("dates")
    windows: Text = _as_in_the_form("windows")


class CalendarChange(NewCalendar):
    name: Text = ""
    version: Version = None


@router.get("/calendars", response=Page[CalendarState])
def list_calendars(request: Request, paging: Query[Paging]) -> Any:
    return page_of(Calendar.objects.all(), paging)


@router.post("/calendars", response={201: CalendarState})
def create_calendar(request: Request, given: NewCalendar) -> Any:
    return get_calendar(request, calendars.create_calendar(given.sent(), request.auth))


@router.get("/calendars/{calendar_id}", response=CalendarState)
def get_calendar(request: Request, calendar_id: Id) -> Any:
    return find(Calendar.objects, calendar_id, "calendar")


@router.patch("/calendars/{calendar_id}", response=CalendarState)
def change_calendar(request: Request, calendar_id: Id, given: CalendarChange) -> Any:
    calendars.change_calendar(calendar_id, given.sent("version"), request.auth, version=given.version)
    return get_calendar(request, calendar_id)


@router.delete("/calendars/{calendar_id}", response=DONE)
def delete_calendar(request: Request, calendar_id: Id) -> None:
    calendars.delete_calendar(calendar_id, request.auth)
