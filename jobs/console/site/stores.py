"""Stores, with the commands that each may schedule and their checks."""

from django import forms
from django.contrib import messages
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import redirect

from jobs import catalog
from jobs.console.pages import ConsoleRequest, action, go_back, page
from jobs.console.site.shared import StoreForm, posted, posted_id, show, valid_filters
from jobs.domain.errors import NotFound
from jobs.domain.states import SITE_STORE
from jobs.models import CheckArrangement, Grant, Member, Store, StoreCheck, StoreCommand
from jobs.reports.access import visible_stores
from jobs.reports.paging import page_of
from jobs.store import store_commands
from jobs.store import stores as writes


class SearchForm(forms.Form):
    q = forms.CharField(label="Search", required=False, max_length=254)


class NewStoreForm(StoreForm):
    identifier = forms.CharField(label="Name")
    store_id = forms.CharField(
        label="Id", required=False, help_text="Only to keep a STOREENT_ID that the store has elsewhere."
    )


@page("site viewer", ("GET", "HEAD"))
def stores(request: ConsoleRequest) -> HttpResponse:
    search = valid_filters(SearchForm(request.GET))["q"]
    rows = Store.objects.exclude(id=SITE_STORE)
    found = page_of(
        rows.filter(identifier__icontains=search) if search else rows, "pk", request.GET.get("cursor")
    )
    commands, members = (
        dict(model.objects.filter(store__in=found.rows).values_list("store_id").annotate(count=Count("*")))
        for model in (StoreCommand, Grant)
    )
    counted = [(each, commands.get(each.id, 0), members.get(each.id, 0)) for each in found]
    return show(request, "stores", "Stores", page=found, rows=counted, search=search)


@page("site admin")
def store_new(request: ConsoleRequest) -> HttpResponse:
    form = NewStoreForm(posted(request))
    if form.attempt(
        lambda values: writes.create_store(
            values["identifier"], request.actor, store_id=values["store_id"] or None
        )
    ):
        messages.success(request, "The store is added. Now choose the commands that it may schedule.")
        return redirect("console:store", form.result)
    return show(request, "store_new", "New store", form=form)


@page(methods=("GET", "HEAD"))
def store(request: ConsoleRequest, store_id: int) -> HttpResponse:
    if (row := visible_stores(request.actor).filter(id=store_id).first()) is None:
        raise NotFound("There is no such store.")
    scope = (store_id, SITE_STORE)
    commands = list(StoreCommand.objects.filter(store_id__in=scope).order_by("command", "id"))
    checks = list(StoreCheck.objects.filter(store_id__in=scope).order_by("name", "id"))
    ties = CheckArrangement.objects.filter(store_command__in=commands)
    tied = set(ties.values_list("store_command_id", "store_check_id"))
    listed = {str(each) for each in commands}, {(each.name or "").strip() for each in checks}
    roles = dict(row.grants.values_list("member_id", "role"))
    return show(
        request,
        "store",
        "Every store" if store_id == SITE_STORE else row,
        store=row,
        commands=[
            {
                "row": each,
                "command": catalog.commands().get(str(each)),
                "tied": [check for check in checks if (each.id, check.id) in tied],
                "untied": [check for check in checks if (each.id, check.id) not in tied],
            }
            for each in commands
        ],
        checks=checks,
        other_commands=sorted(
            name for name, each in catalog.commands().items() if name not in listed[0] and not each.site_only
        ),
        other_checks=sorted(catalog.checks().keys() - listed[1]),
        members=[
            (each, roles[each.id]) for each in Member.objects.select_related("user").filter(id__in=roles)
        ],
    )


@action("site admin")
def rename(request: ConsoleRequest, store_id: int) -> HttpResponse:
    name = request.POST.get("identifier")
    writes.rename_store(store_id, name, request.actor, version=posted_id(request, "version"))
    return _done(request, "The store is renamed.")


@action("site admin")
def delete(request: ConsoleRequest, store_id: int) -> HttpResponse:
    writes.delete_store(store_id, request.actor, version=posted_id(request, "version"))
    messages.success(request, "The store is deleted.")
    return redirect("console:stores")


@action("site admin")
def add_command(request: ConsoleRequest, store_id: int) -> HttpResponse:
    store_commands.add_command(store_id, name := request.POST.get("command"), request.actor)
    return _done(request, f"{name} may now be scheduled.")


@action("site admin")
def remove_command(request: ConsoleRequest, command_id: int) -> HttpResponse:
    store_commands.remove_command(command_id, request.actor, version=posted_id(request, "version"))
    return _done(request, "The command is removed.")


@action("site admin")
def add_check(request: ConsoleRequest, store_id: int) -> HttpResponse:
    store_commands.add_check(
        store_id, request.POST.get("name"), request.actor, label=request.POST.get("label")
    )
    return _done(request, "The check is added. Tie it to a command, and the job form offers it.")


@action("site admin")
def remove_check(request: ConsoleRequest, check_id: int) -> HttpResponse:
    store_commands.remove_check(check_id, request.actor, version=posted_id(request, "version"))
    return _done(request, "The check is removed.")


@action("site admin")
def arrange(request: ConsoleRequest, command_id: int, tied: bool) -> HttpResponse:
    store_commands.arrange_check(command_id, posted_id(request, "check"), tied, request.actor)
    return _done(request, f"The job form {'now' if tied else 'no longer'} offers that check for the command.")


def _done(request: ConsoleRequest, message: str) -> HttpResponse:
    messages.success(request, message)
    return go_back(request)
