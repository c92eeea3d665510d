"""Scheduled orders."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.timezone import get_current_timezone_name

from jobs.catalog import commands
from jobs.console.pages import ConsoleRequest, action, go_back, page, scoped_url
from jobs.console.site import shared
from jobs.domain.errors import BadSchedule
from jobs.domain.states import SITE_STORE
from jobs.models import Calendar, NextRun
from jobs.reports.access import visible_stores
from jobs.reports.paging import page_of
from jobs.reports.schedules import schedule_of
from jobs.reports.store_commands import commands_of_store
from jobs.store import orders as store


class FindForm(forms.Form):
    q = shared.id_field(label="Order id", required=False)


class OrderForm(shared.StoreForm):
    order_id = forms.CharField(label="Order id")
    command = forms.ChoiceField(help_text="It gets the order's id as the parameter <code>orderId</code>.")
    start = shared.time_field(required=False)
    interval = forms.CharField(
        label="Repeat every", required=False, help_text="Such as 7d or 12h. Blank runs it once."
    )
    params = forms.CharField(
        label="Other parameters", required=False, help_text="A query string: a=1&amp;b=2"
    )


@page(methods=("GET", "HEAD"))
def orders(request: ConsoleRequest) -> HttpResponse:
    wanted = shared.valid_filters(FindForm(request.GET))["q"]
    rows = store.scheduled_orders(request.actor, wanted, shared.shown_store(request))
    found = page_of(rows, "-pk", request.GET.get("cursor"))
    jobs = [order.job for order in found]
    shared.name_stores(jobs)
    next_runs = dict(NextRun.objects.filter(job__in=jobs).values_list("job_id", "start"))
    calendars = Calendar.objects.in_bulk({job.calendar_id for job in jobs} - {None})
    for order in found:
        order.next_start = next_runs.get(order.job_id)
        try:
            order.schedule = schedule_of(order.job, calendars).in_words()
        except BadSchedule as error:
            order.schedule = str(error)
    return shared.show(request, "orders", "Scheduled orders", page=found, wanted=wanted)


@page("manager")
def order_new(request: ConsoleRequest) -> HttpResponse:
    store_id, title = request.scope.id, "Schedule an order"
    if store_id == SITE_STORE:
        stores = page_of(
            visible_stores(request.actor).exclude(id=SITE_STORE), "pk", request.GET.get("cursor")
        )
        return shared.show(request, "order_store", title, page=stores)
    form = OrderForm(shared.posted(request))
    names = sorted(commands_of_store(store_id), key=lambda name: (not _takes_an_order(name), name))
    form.fields["command"].choices = [(name, name) for name in names]  # type: ignore[attr-defined]
    form.fields["start"].help_text = f"In {get_current_timezone_name()}. Blank is now."
    if form.attempt(
        lambda values: store.schedule_order(
            values.pop("order_id"), {**values, "store": store_id}, request.actor
        )
    ):
        messages.success(request, f"Order {form['order_id'].value()} is scheduled.")
        return redirect(scoped_url("orders", store_id))
    return shared.show(request, "order_new", title, form=form, has_commands=bool(names))


@action("manager")
def cancel(request: ConsoleRequest) -> HttpResponse:
    order_id = shared.posted_id(request, "order")
    store.cancel_order(order_id, request.actor, shared.posted_id(request, "store_id"))
    messages.success(request, f"Order {order_id} is cancelled.")
    return go_back(request, scoped_url("orders", request.scope.id))


def _takes_an_order(name: str) -> bool:
    return name in commands() and any(each.name == "orderId" for each in commands()[name].parameters)
