"""The upload page: choose a file, look at what it would add, then import it."""

from base64 import b64decode, b64encode
from dataclasses import asdict
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.sessions.backends.db import SessionStore
from django.http import HttpResponse
from django.shortcuts import redirect, render

from jobs.console.pages import ConsoleRequest, page
from jobs.domain.errors import Invalid, Refused
from jobs.domain.spellings import count_of
from jobs.transfer.arrivals import DATE_ORDERS, FORMATS, Options
from jobs.transfer.files import LARGEST_FILE, BadFile, read_bytes
from jobs.transfer.importing import import_django_q, import_file
from jobs.transfer.outcomes import Report

_MOST_ROWS = 200
_KEPT_SECONDS = 3600
_SESSION_KEY = "scheduler_import"
_AUTOMATIC = [("", "Tell from the file")]


class ImportForm(forms.Form):
    file = forms.FileField(
        required=False,
        help_text="A WCS SCHCONFIG export or a crontab, up to 50 MB.",
        widget=forms.FileInput({"data-largest": LARGEST_FILE}),
    )
    host = forms.CharField(
        label="Allowed host", required=False, max_length=128, help_text="A crontab needs its machine's name."
    )
    timezone = forms.CharField(
        label="Time zone",
        required=False,
        max_length=64,
        help_text="Of the file's times. By default, the site's.",
    )
    activate = forms.BooleanField(
        label="Activate the jobs", required=False, help_text="Otherwise they arrive paused."
    )
    format = forms.ChoiceField(required=False, choices=[*_AUTOMATIC, *FORMATS.items()])
    date_order = forms.ChoiceField(required=False, choices=[*_AUTOMATIC, *DATE_ORDERS.items()])
    encoding = forms.CharField(
        required=False, max_length=40, help_text="If not UTF-8, UTF-16 or Windows-1252."
    )


@page("site admin")
def import_page(request: ConsoleRequest) -> HttpResponse:
    is_upload = request.method == "POST" and "preview" not in request.POST
    form = ImportForm(request.POST, request.FILES) if is_upload else ImportForm()
    context: dict[str, Any] = {"title": "Import", "form": form}
    if request.method == "POST" and not is_upload:
        return _confirm(request)
    if is_upload and form.is_valid():
        try:
            context |= _preview(request, form)
        except BadFile as bad:
            context["bad"] = bad
        except Invalid as invalid:
            for name, message in invalid.errors.items():
                form.add_error(name if name in form.fields else None, message)
        except Refused as refusal:
            form.add_error("file", str(refusal))
    return render(request, "console/import.html", context)


def _preview(request: ConsoleRequest, form: ImportForm) -> dict[str, Any]:
    given = dict(form.cleaned_data)
    upload = given.pop("file")
    if upload is None and "django_q" not in request.POST:
        raise Refused("Choose a file.")
    data = None if "django_q" in request.POST else read_bytes(upload)
    options = Options(**{name: value for name, value in given.items() if value})
    report = _import(request, data, options, dry_run=True)
    # A session row of its own: any console of the cluster can read it, and no other page loads it.
    SessionStore.clear_expired()
    SessionStore(request.session.get(_SESSION_KEY)).delete()
    kept = SessionStore()
    kept.update({"data": None if data is None else b64encode(data).decode(), "options": asdict(options)})
    kept.set_expiry(_KEPT_SECONDS)
    kept.create()
    request.session[_SESSION_KEY] = kept.session_key
    return {
        "report": report,
        "rows": list(report.rows(_MOST_ROWS)),
        "is_cut": report.longest_list > _MOST_ROWS,
        "warnings": list(report.warnings.items())[:_MOST_ROWS],
        "preview": kept.session_key,
        "file_name": "" if data is None else upload.name,
    }


def _confirm(request: ConsoleRequest) -> HttpResponse:
    kept = SessionStore(request.session.get(_SESSION_KEY))
    if request.POST["preview"] != kept.session_key or "options" not in kept:
        messages.error(request, "That preview is out of date. Choose the file again.")
        return redirect("console:import")
    options = Options(**kept["options"])
    report = _import(
        request, None if kept["data"] is None else b64decode(kept["data"]), options, dry_run=False
    )
    kept.delete()
    paused = "" if options.activate else " They are paused until you resume them."
    messages.success(request, f"Imported {count_of(len(report.ids), 'job')}.{paused}")
    return redirect("console:status")


def _import(request: ConsoleRequest, data: bytes | None, options: Options, *, dry_run: bool) -> Report:
    if data is None:
        return import_django_q(options, request.actor, dry_run=dry_run)
    return import_file(data, options, request.actor, dry_run=dry_run)
