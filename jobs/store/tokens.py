"""HTTP API tokens. A token acts with its member's roles, and only its hash is kept."""

import secrets
from datetime import timedelta
from hashlib import sha256
from typing import Any, NamedTuple

from django.utils import timezone

from jobs.domain.access import Actor
from jobs.domain.errors import Forbidden, NotFound
from jobs.models import Token
from jobs.reports.access import actor_for
from jobs.reports.members import visible_tokens
from jobs.store import audit, editing, people
from jobs.store.transactions import writing

_PREFIX = "sch_"  # Lets secret scanners, and people, tell what it is.
_LAST_USED_PRECISION = timedelta(minutes=1)  # So that a busy client does not write on every request.


class NewToken(NamedTuple):
    id: int
    text: str  # Never available again.


def create_token(name: Any, actor: Actor, *, member_id: int | None = None) -> NewToken:
    """A token for the actor's own member. A site administrator may name another."""
    member_id = actor.member_id if member_id is None else member_id
    if member_id != actor.member_id:
        actor.require()
    elif not actor.roles:
        raise Forbidden("You have no role here, so a token could do nothing.")
    name = editing.read(name=(editing.required_text(100), name))["name"]
    text = _PREFIX + secrets.token_urlsafe(32)
    with writing() as now:
        member = people.lock_person(member_id)
        if member_id != actor.member_id:
            people.require_rank(member, actor)
        token = Token.objects.create(member=member, name=name, digest=_digest(text), created=now)
        audit.record(actor, "create token", token, new={"member": str(member)})
    return NewToken(token.id, text)


def revoke_token(token_id: int, actor: Actor) -> None:
    """Revoking one that is revoked already does nothing."""
    with writing() as now:
        token = visible_tokens(actor).select_for_update().filter(id=token_id).first()
        if token is None:
            raise NotFound(f"There is no token {token_id}.")
        editing.change(token, actor, "revoke token", {"revoked": token.revoked or now})


def actor_for_token(text: str) -> Actor | None:
    """Who a token acts as; None if it is unknown or revoked, or its member cannot sign in."""
    token = Token.objects.select_related("member__user").filter(digest=_digest(text), revoked=None).first()
    user = token.member.user if token else None
    if token is None or user is None or not user.is_active:
        return None
    now = timezone.now()
    if token.last_used is None or now - token.last_used > _LAST_USED_PRECISION:
        with writing():
            Token.objects.filter(id=token.id).update(last_used=now)
    return actor_for(user, "api")


def _digest(text: str) -> str:
    # The text is 256 random bits, so a slow hash would add nothing.
    return sha256(text.strip().encode(errors="replace")).hexdigest()
