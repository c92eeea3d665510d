from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.urls import reverse

from jobs.conf import config, has_mail_server
from jobs.console.pages import ConsoleRequest, action, enter_scope, go_back, page
from jobs.console.site.shared import id_field, show, shown_store, valid_filters
from jobs.domain.destinations import is_channel
from jobs.domain.errors import NotFound
from jobs.models import Notification
from jobs.reports.records import find_notifications
from jobs.store import resending


class FilterForm(forms.Form):
    q = forms.CharField(label="Search", required=False, max_length=200)
    state = forms.ChoiceField(choices=[("", "Any state"), *Notification.State.choices], required=False)
    job = id_field(required=False)
    before = id_field(required=False)


@page(methods=("GET", "HEAD"))
def notifications(request: ConsoleRequest) -> HttpResponse:
    wanted = valid_filters(form := FilterForm(request.GET))
    batch = find_notifications(
        shown_store(request),
        job_id=wanted["job"],
        search=wanted["q"],
        state=wanted["state"],
        before=wanted["before"],
    )
    return show(
        request,
        "notifications",
        "Notifications",
        batch=batch,
        form=form,
        is_filtered=form.has_changed(),
        has_mail_server=has_mail_server(),
        lacks_site_address=request.actor.sees_site and not config().alert_to,
    )


@page(methods=("GET", "HEAD"))
def notification(request: ConsoleRequest, notification_id: int) -> HttpResponse:
    row: Any = Notification.objects.filter(id=notification_id).first()
    if row is None or not request.actor.may_see(row.store_id):
        raise NotFound(f"There is no notification {notification_id}.")
    enter_scope(request, row.store_id)
    can_leave = has_mail_server() or is_channel(row.destination)
    return show(request, "notification", row.subject, notification=row, has_mail_server=can_leave)


@action()
def resend(request: ConsoleRequest, notification_id: int) -> HttpResponse:
    resending.resend(notification_id, request.actor)
    messages.success(request, "The notification is queued again.")
    return go_back(request, reverse("console:notification", args=[notification_id]))
