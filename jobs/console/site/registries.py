from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from jobs import catalog
from jobs.console.pages import ConsoleRequest, action, page
from jobs.console.site.shared import show
from jobs.reports.broadcast_grid import REFRESH_COMMAND, grid, last_refreshes
from jobs.reports.cluster import live_nodes
from jobs.store.broadcasts import broadcast


@page("site viewer", ("GET", "HEAD"))
def registries(request: ConsoleRequest) -> HttpResponse:
    refreshes = last_refreshes()
    outcomes = dict(zip(refreshes, grid(list(refreshes.values()), live_nodes(request.now)), strict=True))
    rows = []
    for name, registry in sorted(catalog.registries().items()):
        own_or_all = (outcomes[key] for key in (name, "") if key in outcomes)
        last = max(own_or_all, key=lambda outcome: outcome.job.id, default=None)
        rows.append({"name": name, "summary": (registry.__doc__ or "").partition("\n\n")[0], "last": last})
    return show(request, "registries", "Registries", registries=rows)


@action("site admin")
def refresh(request: ConsoleRequest) -> HttpResponse:
    name = request.POST.get("name") or None
    title = f"Refresh {name or 'all registries':.200}"
    broadcast({"command": REFRESH_COMMAND, "params": {"registryName": name}, "title": title}, request.actor)
    messages.success(request, f"Every node is asked to refresh {name or 'all registries'}.")
    return redirect("console:registries")
