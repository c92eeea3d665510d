"""Calendars of excluded times. Anyone with a role reads them, since any job may use one."""

from datetime import date, timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.timezone import localdate

from jobs.console.pages import ConsoleRequest, action, page
from jobs.console.site.shared import StoreForm, name_stores, posted, posted_id, show
from jobs.domain.calendars import public_holidays
from jobs.domain.errors import BadSchedule, NotFound
from jobs.domain.states import PLANNED_STATUSES
from jobs.models import Calendar
from jobs.reports.paging import page_of
from jobs.store import calendars as store

_MOST_SHOWN = 12


def _text(name: str, label: str, rows: int = 0) -> forms.CharField:
    widget = forms.Textarea({"rows": rows}) if rows else forms.TextInput
    help_text = Calendar._meta.get_field(name).help_text  # type: ignore[union-attr]
    return forms.CharField(label=label, required=False, widget=widget, help_text=help_text)


class CalendarForm(StoreForm):
    name = forms.CharField()
    country = _text("country", "Country")
    dates = _text("dates", "Excluded dates", 5)
    windows = _text("windows", "Excluded weekly windows", 3)
    version = forms.IntegerField(widget=forms.HiddenInput, initial=0)


@page(methods=("GET", "HEAD"))
def calendars(request: ConsoleRequest) -> HttpResponse:
    return show(
        request,
        "calendars",
        "Calendars",
        page=page_of(Calendar.objects.all(), "name", request.GET.get("cursor")),
    )


@page("site admin")
def calendar_new(request: ConsoleRequest) -> HttpResponse:
    form = CalendarForm(posted(request))
    if form.attempt(lambda values: store.create_calendar(_fields(values), request.actor)):
        messages.success(request, "The calendar is saved. Choose it in a job's form.")
        return redirect("console:calendar", form.result)
    return show(request, "calendar", "New calendar", form=form)


@page()
def calendar(request: ConsoleRequest, calendar_id: int) -> HttpResponse:
    actor = request.actor
    if request.method == "POST":
        actor.require()
    if (row := Calendar.objects.filter(id=calendar_id).first()) is None:
        raise NotFound(f"There is no calendar {calendar_id}.")
    form = CalendarForm(posted(request), initial=vars(row) | {"version": row.version or 0})
    if form.attempt(
        lambda values: store.change_calendar(row.id, _fields(values), actor, version=values["version"])
    ):
        messages.success(request, "The calendar is saved, and its jobs follow it.")
        return redirect("console:calendar", row.id)
    jobs = row.jobs.filter(status__in=PLANNED_STATUSES).order_by("id")
    shown = list((jobs if actor.sees_site else jobs.filter(store_id__in=actor.roles))[: _MOST_SHOWN + 1])
    name_stores(shown)
    context = {"jobs": shown[:_MOST_SHOWN], "has_more_jobs": len(shown) > _MOST_SHOWN}
    try:
        context["days"] = _coming_days(row, localdate(request.now))
    except BadSchedule as error:
        context["problem"] = str(error)
    return show(request, "calendar", row.name, form=form, calendar=row, **context)


@action("site admin")
def delete(request: ConsoleRequest, calendar_id: int) -> HttpResponse:
    store.delete_calendar(calendar_id, request.actor, version=posted_id(request, "version"))
    messages.success(request, "The calendar is deleted.")
    return redirect("console:calendars")


def _fields(values: dict[str, Any]) -> dict[str, Any]:
    return {name: values[name] for name in store.FIELDS}


def _coming_days(row: Calendar, today: date) -> list[tuple[date, date, str]]:
    """First day, last day and name of the next excluded dates, and of the holidays within a year."""
    exclusions = row.exclusions()
    spans = [(first, last, "") for first, last in exclusions.dates if last >= today]
    if exclusions.country:
        holidays: Any = public_holidays(exclusions.country)
        year = (today + timedelta(days=offset) for offset in range(366))
        spans += [(day, day, holidays[day]) for day in year if day in holidays]
    return sorted(spans)[:_MOST_SHOWN]
