"""Remove Records: once, or every day."""

from datetime import timedelta

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.timezone import get_current_timezone_name

from jobs.console.pages import ConsoleRequest, page, scoped_url
from jobs.console.site.shared import StoreForm, id_field, show, shown_store, time_field
from jobs.reports.activity import history_size
from jobs.reports.retention import days_kept, keeper_of
from jobs.store import retention


class RemovalForm(StoreForm):
    before = time_field(label="Remove what ended before")
    job = id_field(label="Only of the job with this id", required=False)


class KeepForm(StoreForm):
    days = forms.IntegerField(label="Days to keep", required=False, help_text="Blank keeps everything.")


@page("manager")
def remove_records(request: ConsoleRequest) -> HttpResponse:
    actor, store_id = request.actor, shown_store(request)
    keeper = keeper_of(store_id)
    is_keep = "days" in request.POST
    keep = KeepForm(request.POST if is_keep else None, initial={"days": days_kept(keeper)})
    removal = RemovalForm(
        request.POST if request.method == "POST" and not is_keep else None,
        initial={"before": request.now - timedelta(days=30), "job": request.GET.get("job")},
    )
    removal.fields["before"].help_text = f"In {get_current_timezone_name()}."
    if keep.attempt(lambda values: retention.keep_days(values["days"], actor, store_id=store_id)):
        messages.success(
            request, "Older history is removed every night." if keep.result else "History is kept."
        )
    elif removal.attempt(
        lambda values: retention.remove_records(
            values["before"], actor, store_id=store_id, job_id=values["job"]
        )
    ):
        messages.success(request, "The removal is scheduled, and a node does it in the background.")
        if actor.sees_site:
            return redirect("console:job", removal.result)
    else:
        context = {"history": history_size(store_id), "is_site": store_id is None, "keeper": keeper}
        if store_id is not None:
            context["site_days"] = days_kept(keeper_of(None))
        return show(request, "remove_records", "Remove Records", keep=keep, removal=removal, **context)
    return redirect(scoped_url("remove_records", request.scope.id))
