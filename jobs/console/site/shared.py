"""What these pages have in common."""

from collections.abc import Callable, Iterable
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from jobs.console.pages import ConsoleRequest
from jobs.domain.errors import Forbidden, Invalid, Refused
from jobs.domain.states import SITE_STORE
from jobs.models import Store
from jobs.store.keywords import row_id


def show(request: HttpRequest, template: str, title: object, **context: Any) -> HttpResponse:
    return render(request, f"console/site/{template}.html", {"title": title, **context})


def shown_store(request: ConsoleRequest) -> int | None:
    """Under the site these pages cover every store, which is None to `jobs.reports`."""
    return None if request.scope.id == SITE_STORE else request.scope.id


def name_stores(rows: Iterable[Any]) -> None:
    """Give each row its `store`, in one query, whether or not that store still exists."""
    rows = list(rows)
    stores = Store.objects.in_bulk({row.store_id for row in rows} - {None})
    for row in rows:
        store_id = row.store_id or SITE_STORE
        row.store = stores.get(store_id) or Store(id=store_id)


def posted_id(request: HttpRequest, name: str) -> int:
    """A hidden field's number, such as an id or a version."""
    try:
        return row_id(request.POST.get(name))
    except ValueError:
        raise Refused("That form is incomplete. Reload the page and try again.") from None


class StoreForm(forms.Form):
    """Its fields only read what was typed. The store validates, and `attempt` shows what it says."""

    def attempt(self, write: Callable[[dict[str, Any]], Any]) -> bool:
        """Pass a valid form's values to `write`, keep its `result`, and say whether that worked."""
        if not self.is_valid():
            return False
        try:
            self.result = write(self.cleaned_data)
        except Forbidden:
            raise
        except Invalid as invalid:
            for keyword, message in invalid.errors.items():
                name = keyword if keyword in self.fields else keyword.partition(".")[0]
                self.add_error(name if name in self.fields else None, message)
        except Refused as refusal:
            self.add_error(None, str(refusal))
        return not self.errors


def posted(request: HttpRequest) -> Any:
    return request.POST if request.method == "POST" else None


def id_field(**options: Any) -> forms.IntegerField:
    return forms.IntegerField(min_value=-(2**63), max_value=2**63 - 1, widget=forms.TextInput, **options)


def time_field(**options: Any) -> forms.DateTimeField:
    widget = forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M")
    return forms.DateTimeField(widget=widget, **options)


def valid_filters(form: forms.Form) -> dict[str, Any]:
    """A list's filters. A wrong one is an error, since ignoring it would show rows that do not match."""
    if not form.is_valid():
        raise Invalid({name: f"{form[name].label}: {errors[0]!s}" for name, errors in form.errors.items()})
    return form.cleaned_data
