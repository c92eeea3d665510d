"""Nodes and pools, and pausing a pool or everything."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.timezone import get_current_timezone_name

from jobs.console.pages import ConsoleRequest, action, page
from jobs.console.site.shared import StoreForm, posted, posted_id, show, time_field
from jobs.domain.errors import NotFound, Refused
from jobs.domain.states import BROADCAST_POOL, DEFAULT_POOL
from jobs.models import Pool
from jobs.reports.cluster import Cluster
from jobs.reports.nodes import node_states, pool_states, recently_lost
from jobs.store import cluster


class PauseForm(StoreForm):
    until = time_field(required=False)


class NameForm(forms.Form):
    name = forms.CharField(max_length=200)


@page("site viewer", ("GET", "HEAD"))
def nodes(request: ConsoleRequest) -> HttpResponse:
    snapshot = Cluster(request.now)
    states = node_states(snapshot)
    return show(
        request,
        "nodes",
        "Nodes",
        nodes=states,
        pools=pool_states(snapshot, states),
        lost=recently_lost(request.now),
        keys_differ=len({node.key_digest for node in snapshot.nodes}) > 1,
        is_paused=snapshot.site.is_paused(request.now),
        built_in=(DEFAULT_POOL, BROADCAST_POOL),
        most_slots=cluster.MOST_SLOTS,
    )


@action("site admin")
def drain(request: ConsoleRequest, draining: bool) -> HttpResponse:
    cluster.set_draining(name := _name(request), draining, request.actor)
    return _done(
        request, f"{name} {'finishes its runs and takes no more' if draining else 'takes runs again'}."
    )


@action("site admin")
def save_pool(request: ConsoleRequest) -> HttpResponse:
    name, slots = cluster.read_pool(request.POST.get("name", ""), request.POST.get("slots", ""))
    version = posted_id(request, "version") if "version" in request.POST else None
    if version is None and Pool.objects.filter(name=name).exists():
        raise Refused(f"There is a pool {name} already. Change its slots in the table.")
    cluster.save_pool(name, slots, request.actor, version=version)
    return _done(request, f"Slots of the pool {name} on each node: {slots}.")


@action("site admin")
def delete_pool(request: ConsoleRequest) -> HttpResponse:
    cluster.delete_pool(name := _name(request), request.actor)
    return _done(request, f"The pool {name} is deleted.")


@page("site admin")
def pause(request: ConsoleRequest) -> HttpResponse:
    pool = _pool(request)
    form = PauseForm(posted(request))
    form.fields[
        "until"
    ].help_text = f"In {get_current_timezone_name()}. Leave it blank to pause until you resume."
    if form.attempt(lambda values: cluster.set_paused(pool, True, request.actor, values["until"])):
        return _done(request, f"The pool {pool} is paused.") if pool else redirect("console:nodes")
    return show(
        request, "pause", f"Pause the pool {pool}" if pool else "Pause everything", form=form, pool=pool
    )


@action("site admin")
def resume(request: ConsoleRequest) -> HttpResponse:
    cluster.set_paused(pool := _pool(request), False, request.actor)
    return _done(request, f"The pool {pool} is resumed." if pool else "The scheduler is resumed.")


def _pool(request: ConsoleRequest) -> str | None:
    if (name := request.GET.get("pool")) is not None and name not in Pool.objects.values_list(
        "name", flat=True
    ):
        raise NotFound("There is no such pool.")
    return name


def _name(request: ConsoleRequest) -> str:
    if not (form := NameForm(request.POST)).is_valid():
        raise Refused("That form is incomplete. Reload the page and try again.")
    return str(form.cleaned_data["name"])


def _done(request: ConsoleRequest, message: str) -> HttpResponse:
    messages.success(request, message)
    return redirect("console:nodes")
