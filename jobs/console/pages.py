"""The decorators of every console view. They do what middleware would, so a host project needs none."""

import logging
from collections.abc import Callable
from datetime import datetime
from functools import wraps
from typing import Any, Literal

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.db import InterfaceError, OperationalError
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.utils.cache import add_never_cache_headers
from django.utils.http import url_has_allowed_host_and_scheme, urlencode
from django.views.decorators.csrf import csrf_protect
from django.views.decorators.http import require_http_methods

from jobs.console import errors, preferences
from jobs.console.security import POLICY_HEADER
from jobs.domain.access import Actor
from jobs.domain.errors import Forbidden, Invalid, NotFound, SchedulerError
from jobs.domain.states import SITE_STORE
from jobs.models import Job, Store
from jobs.reports.access import actor_for, visible_stores
from jobs.reports.clock import database_now
from jobs.store.keywords import row_id

logger = logging.getLogger(__name__)

View = Callable[..., HttpResponseBase]
Needs = Literal["sign-in", "viewer", "manager", "site viewer", "site admin"]


class ConsoleRequest(HttpRequest):
    """What `page` adds to a request."""

    actor: Actor
    now: datetime  # By the database's clock.
    scope: Store  # The site or store being looked at.
    may_manage: bool  # Whether the actor administers the scope.


def public_page(view: View) -> View:
    """For a page that needs no sign-in: CSRF protection, the viewer's zone and the security headers."""
    protected = csrf_protect(view)

    @wraps(view)
    def wrapper(request: HttpRequest, *arguments: Any, **keywords: Any) -> HttpResponseBase:
        with timezone.override(preferences.zone_of(request)):
            try:
                response = protected(request, *arguments, **keywords)
            except (OperationalError, InterfaceError):
                logger.exception("The console cannot use the database")
                response = errors.database_down(request)
        response.headers.setdefault("Content-Security-Policy", POLICY_HEADER)
        add_never_cache_headers(response)
        return response

    return wrapper


def page(
    needs: Needs = "viewer", methods: tuple[str, ...] = ("GET", "HEAD", "POST")
) -> Callable[[View], View]:
    """For a view of a ConsoleRequest. `viewer` and `manager` are roles in the current scope.

    Forbidden and NotFound become error pages; any other SchedulerError from a POST becomes a message on
    the page that the user came from.
    """

    def decorate(view: View) -> View:
        @public_page
        @require_http_methods(methods)
        @wraps(view)
        def wrapper(request: ConsoleRequest, *arguments: Any, **keywords: Any) -> HttpResponseBase:
            if not request.user.is_authenticated:
                return redirect_to_login(
                    request.get_full_path() if request.method != "POST" else way_back(request)
                )
            request.actor, request.now = actor_for(request.user, "console"), database_now()
            try:
                _admit(request, needs)
                response = view(request, *arguments, **keywords)
            except (SchedulerError, Http404) as error:
                return _explain(request, error)
            if hasattr(request, "scope") and ("store" in request.GET):
                preferences.remember(request, response, preferences.SCOPE, request.scope.id)
            return response

        return wrapper

    return decorate


def action(needs: Needs = "viewer") -> Callable[[View], View]:
    """A `page` that takes POST alone."""
    return page(needs, ("POST",))


def enter_scope(request: ConsoleRequest, store_id: int) -> None:
    """Show this page under the given site or store, as a job's page is shown under the job's."""
    if getattr(request, "scope", None) is None or request.scope.id != store_id:
        request.scope = Store.objects.filter(id=store_id).first() or Store(id=store_id)
    request.may_manage = request.actor.may_manage(store_id)


def scoped_url(name: str, store_id: int, **query: Any) -> str:
    return f"{reverse(f'console:{name}')}?{urlencode({'store': store_id, **query})}"


def go_back(request: HttpRequest, otherwise: str = "") -> HttpResponse:
    return HttpResponseRedirect(way_back(request, otherwise))


def way_back(request: HttpRequest, otherwise: str = "") -> str:
    """The first that is on this site: the request's `next`, `otherwise`, the page that sent the request."""
    for url in (request.POST.get("next"), request.GET.get("next"), otherwise, request.headers.get("Referer")):
        if url and url_has_allowed_host_and_scheme(url, request.get_host()):
            return url
    return reverse("console:status")


def _admit(request: ConsoleRequest, needs: Needs) -> None:
    actor = request.actor
    if scope := _find_scope(request):
        request.scope = scope
        enter_scope(request, scope.id)
    elif needs != "sign-in":
        raise Forbidden("Your account has no role here yet. Ask a site administrator to give you one.")
    if needs == "manager":
        actor.require(request.scope.id)
    elif needs == "site admin":
        actor.require(SITE_STORE)
    elif needs == "site viewer" and not actor.sees_site:
        raise Forbidden("This page is about the whole site, and your role is in a store.")


def _find_scope(request: ConsoleRequest) -> Store | None:
    """The store in the address, else the remembered one, else the first that the actor may see."""
    stores = visible_stores(request.actor)

    def named(text: str) -> Store | None:
        try:
            store_id = row_id(text)
        except ValueError:
            return None
        found = stores.filter(id=store_id).first()
        if not found and request.actor.sees_site and Job.objects.filter(store_id=store_id).exists():
            return Store(id=store_id)  # Hand-written SQL can give a job a store that has no row.
        return found

    if wanted := request.GET.get("store"):
        if found := named(wanted):
            return found
        raise NotFound("There is no such store.")
    remembered = named(request.COOKIES.get(preferences.SCOPE, ""))
    return remembered or (Store(id=SITE_STORE) if request.actor.sees_site else stores.order_by("id").first())


def _explain(request: ConsoleRequest, error: Exception) -> HttpResponse:
    text = " ".join(error.errors.values()) if isinstance(error, Invalid) else str(error)
    if isinstance(error, Forbidden):
        title, status = "Not allowed", 403
    elif isinstance(error, NotFound | Http404):
        title, status = "Not found", 404
    elif request.method == "POST":
        messages.error(request, text)
        return go_back(request)
    else:
        title, status = "That cannot be done", 400
    return render(request, "console/refused.html", {"title": title, "text": text}, status=status)
