"""What surrounds every page: navigation, the scope switcher and warnings about the whole cluster."""

from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.shortcuts import resolve_url
from django.urls import reverse

from jobs.console.pages import ConsoleRequest
from jobs.models import Site
from jobs.reports.access import visible_stores
from jobs.reports.cluster import live_nodes

_SCOPES_IN_MENU = 12


@dataclass(frozen=True)
class Link:
    name: str
    label: str
    icon: str
    shown_to: str = "roles"  # An attribute of Actor that must be true.


NAVIGATION = {
    "Watch": [
        Link("overview", "Overview", "gauge"),
        Link("monitor", "Monitor", "activity"),
        Link("notifications", "Notifications", "bell"),
        Link("audit", "Audit", "scroll-text"),
    ],
    "Configuration": [
        Link("status", "Scheduler", "calendar-clock"),
        Link("orders", "Orders", "shopping-cart"),
        Link("calendars", "Calendars", "calendar"),
        Link("import", "Import", "upload", "is_site_admin"),
    ],
    "Cluster": [
        Link("nodes", "Nodes", "server", "sees_site"),
        Link("broadcasts", "Broadcasts", "radio-tower", "sees_site"),
        Link("registries", "Registries", "database", "sees_site"),
    ],
    "Access": [
        Link("stores", "Stores", "store", "sees_site"),
        Link("members", "Members", "users", "is_site_admin"),
        Link("tokens", "API tokens", "key-round"),
    ],
}


def has_own_sign_in() -> bool:
    """False in a host project with its own login, which the console must not offer a way round."""
    return resolve_url(settings.LOGIN_URL) == reverse("console:sign_in")


def shell_of(request: ConsoleRequest) -> dict[str, Any]:
    shell: dict[str, Any] = {"has_own_sign_in": has_own_sign_in()}
    if not hasattr(request, "scope"):
        return shell
    site = Site.objects.first()
    scopes = list(visible_stores(request.actor).order_by("id")[: _SCOPES_IN_MENU + 1])
    groups = {heading: _links(request, links) for heading, links in NAVIGATION.items()}
    here = next((link for links in groups.values() for link in links if link["current"]), None)
    return shell | {
        "navigation": {heading: links for heading, links in groups.items() if links},
        "scopes": scopes[:_SCOPES_IN_MENU],
        "has_more_scopes": len(scopes) > _SCOPES_IN_MENU,
        "switch_url": here["url"] if here else reverse("console:status"),
        "no_node": not live_nodes(request.now),
        "pause": site if site and site.is_paused(request.now) else None,
    }


def _links(request: ConsoleRequest, links: list[Link]) -> list[dict[str, Any]]:
    shown = []
    for link in links:
        url = reverse(f"console:{link.name}")
        if getattr(request.actor, link.shown_to):
            shown.append({"url": url, "link": link, "current": request.path.startswith(_sections(link, url))})
    return shown


def _sections(link: Link, url: str) -> tuple[str, ...]:
    """The paths that count as being in this link's part of the console."""
    root = reverse("console:home")
    return (url, f"{root}jobs/", f"{root}runs/") if link.name == "status" else (url,)
