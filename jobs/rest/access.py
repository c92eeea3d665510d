"""Who is calling, and what they may look at."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from ninja.errors import AuthenticationError
from ninja.security import HttpBearer

from jobs.domain.access import Actor
from jobs.domain.errors import Forbidden, NotFound
from jobs.models import Store
from jobs.reports.access import actor_for, visible_stores
from jobs.rest.errors import answering_refusals
from jobs.rest.limits import read_within_limits
from jobs.store.tokens import actor_for_token


class Request(HttpRequest):
    """What an operation gets."""

    auth: Actor
    json: Any


class BearerToken(HttpBearer):
    """Cookies count for nothing, so there is no request to forge. A stranger's body is never read."""

    def __call__(self, request: HttpRequest) -> Actor:
        if not (actor := super().__call__(request)):
            raise AuthenticationError(
                message="Send a token from the console, as: Authorization: Bearer TOKEN"
            )
        read_within_limits(request)
        return actor

    def authenticate(self, request: HttpRequest, token: str) -> Actor:
        if (actor := actor_for_token(token)) is None:
            raise AuthenticationError(
                message="The token is unknown or revoked, or its member is deactivated."
            )
        if not actor.roles:
            raise Forbidden(f"{actor.name} has no role here. A site administrator can give one.")
        return actor


def members_only(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """For the API's description: a member who is signed in to the console, or a token."""

    @answering_refusals
    @wraps(view)
    def guarded(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        if "Authorization" in request.headers:
            BearerToken()(request)
        elif not request.user.is_authenticated:
            return redirect_to_login(request.get_full_path())
        elif not actor_for(request.user, "api").roles:
            raise Forbidden("You have no role here. A site administrator can give you one.")
        return view(request, **kwargs)

    return guarded


def require_site(actor: Actor) -> None:
    if not actor.sees_site:
        raise Forbidden("Only someone with a role on the site may see that.")


def find_store(actor: Actor, store_id: int) -> Store:
    if (store := visible_stores(actor).filter(id=store_id).first()) is None:
        raise NotFound(f"There is no store {store_id}.")
    return store


def scope_of(actor: Actor, store_id: int | None) -> int | None:
    """A store that the actor may see, or None for every store."""
    if store_id is None and not actor.sees_site:
        raise Forbidden("Your role is in a store, so name it with store_id.")
    return store_id if store_id is None else find_store(actor, store_id).id


def in_scope(rows: Any, actor: Actor, store_id: int | None = None) -> Any:
    """The rows of one store, or with None of all that the actor may see."""
    if store_id is not None:
        return rows.filter(store=find_store(actor, store_id))
    return rows if actor.sees_site else rows.filter(store_id__in=actor.roles)


def find(rows: Any, row_id: int, noun: str) -> Any:
    if (row := rows.filter(pk=row_id).first()) is None:
        raise NotFound(f"There is no {noun} {row_id}.")
    return row
