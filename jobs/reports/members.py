"""Members, their roles and their tokens."""

from typing import Any

from django.contrib.auth import get_user_model
from django.db.models import Q, QuerySet

from jobs.domain.access import Actor, Role
from jobs.domain.states import SITE_STORE
from jobs.models import Member, Token


def user_has_field(name: str) -> bool:
    return any(field.name == name for field in get_user_model()._meta.concrete_fields)


def is_invited(user: Any) -> bool:
    """Whether the user has yet to choose a password."""
    return not user.has_usable_password() and user.last_login is None


def has_site_administrator() -> bool:
    """Whether anyone who can sign in now may manage the site."""
    who = Q(scheduler_member__grants__store_id=SITE_STORE, scheduler_member__grants__role=Role.ADMINISTRATOR)
    if user_has_field("is_superuser"):
        who |= Q(is_superuser=True)
    return any(
        user.is_active and not is_invited(user) for user in get_user_model()._default_manager.filter(who)
    )


def find_members(search: str = "") -> QuerySet[Member]:
    """With their users and roles. Only for those who see the site."""
    login = f"user__{get_user_model().USERNAME_FIELD}"
    members = Member.objects.select_related("user").prefetch_related("grants").order_by(login, "id")
    return (
        members.filter(Q(**{f"{login}__icontains": search}) | Q(email__icontains=search))
        if search
        else members
    )


def visible_tokens(actor: Actor) -> QuerySet[Token]:
    """A member's own tokens; for a site administrator, everyone's."""
    tokens = Token.objects.order_by("-id")
    return tokens if actor.is_site_admin else tokens.filter(member_id=actor.member_id)
