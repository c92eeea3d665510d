from datetime import datetime, time

from django import forms
from django.http import HttpResponse
from django.utils.timezone import make_aware

from jobs.console.pages import ConsoleRequest, page
from jobs.console.site.changes import describe
from jobs.console.site.shared import id_field, name_stores, show, shown_store, valid_filters
from jobs.reports.records import find_audit_entries

_WAYS = {
    "console": "Console",
    "admin": "Django admin",
    "api": "HTTP API",
    "cli": "Command line",
    "python": "Python",
    "sql": "SQL",
    "scheduler": "Scheduler",
}


class FilterForm(forms.Form):
    q = forms.CharField(label="Search", required=False, max_length=200)
    via = forms.ChoiceField(choices=[("", "Any interface"), *_WAYS.items()], required=False)
    job = id_field(required=False)
    until = forms.DateField(required=False)
    before = id_field(required=False)

    def clean_until(self) -> datetime | None:
        if (day := self.cleaned_data["until"]) and not 1900 < day.year < 3000:
            raise forms.ValidationError("Give a date between the years 1901 and 2999.")
        return make_aware(datetime.combine(day, time.max)) if day else None


@page(methods=("GET", "HEAD"))
def audit(request: ConsoleRequest) -> HttpResponse:
    wanted = valid_filters(form := FilterForm(request.GET))
    store_id = shown_store(request)
    batch = find_audit_entries(store_id, job_id=wanted.pop("job"), search=wanted.pop("q"), **wanted)
    name_stores(batch.rows)
    entries = [(entry, _WAYS.get(entry.via, entry.via), changes) for entry, changes in describe(batch.rows)]
    context = {"batch": batch, "form": form, "is_filtered": form.has_changed(), "is_site": store_id is None}
    return show(request, "audit", "Audit", entries=entries, **context)
