from typing import Any

from django.db.models import QuerySet

from jobs.domain.access import Actor, Role
from jobs.domain.states import SITE_MEMBER, SITE_STORE
from jobs.models import Member, Store


def actor_for(user: Any, via: str) -> Actor:
    """A Django user's roles. Superusers are site administrators; an inactive user has no role."""
    rows = list(Member.objects.filter(user=user).values_list("id", "grants__store_id", "grants__role"))
    roles = {store_id: Role(role) for _, store_id, role in rows if role in tuple(Role)}
    if getattr(user, "is_superuser", False):
        roles[SITE_STORE] = Role.ADMINISTRATOR
    return Actor(
        user.get_username(), via, rows[0][0] if rows else SITE_MEMBER, roles if user.is_active else {}
    )


def visible_stores(actor: Actor) -> QuerySet[Store]:
    return Store.objects.all() if actor.sees_site else Store.objects.filter(id__in=actor.roles)
