"""One-time links at which a member chooses a password."""

import logging
from typing import Any, NamedTuple

from django.conf import settings
from django.contrib.auth.tokens import default_token_generator
from django.core.mail import send_mail
from django.utils.encoding import force_bytes
from django.utils.http import urlsafe_base64_encode

from jobs.conf import console_url, has_mail_server
from jobs.domain.access import Actor
from jobs.domain.errors import Refused
from jobs.domain.spellings import duration_in_words
from jobs.models import Member
from jobs.store import audit, people
from jobs.store.transactions import writing

logger = logging.getLogger(__name__)


class Invitation(NamedTuple):
    """With neither `link` nor `mailed_to`, the user has a way to sign in already."""

    member_id: int
    link: str | None = None  # To be shown once, because it was not mailed.
    mailed_to: str | None = None


def invite(username: Any, email: Any, store_id: int, role: Any, actor: Actor) -> Invitation:
    """Add a member with a role in a store, or with 0 on the site."""
    member = people.add_member(username, email, store_id, role, actor)
    return _deliver(member, actor) if people.is_newcomer(member.user) else Invitation(member.id)


def renew_link(member_id: int, actor: Actor) -> Invitation:
    """A new link. It gives away the account, so only a superuser may make one for an account in use."""
    actor.require()
    with writing():
        member = people.lock_person(member_id)
        if not member.user.is_active:  # type: ignore[union-attr]
            raise Refused(f"{member} is deactivated. Reactivate them first.")
        if not people.is_newcomer(member.user) and not people.is_superuser(actor):
            raise Refused(f"{member} has an account already. Only a superuser may reset its password.")
        audit.record(actor, "make password link", member)
    return _deliver(member, actor)


def record_password_chosen(user: Any) -> None:
    with writing():
        audit.record(Actor(user.get_username(), "console"), "choose password", user.get_username())


def link_lifetime() -> str:
    return duration_in_words(settings.PASSWORD_RESET_TIMEOUT)


def _deliver(member: Member, actor: Actor) -> Invitation:
    """Mailed directly, not as a notification, whose body anyone who sees the site could read."""
    user: Any = member.user
    key = f"{urlsafe_base64_encode(force_bytes(user.pk))}/{default_token_generator.make_token(user)}"
    link = f"{console_url()}/welcome/{key}/"
    if has_mail_server() and member.address:
        body = (
            f"{actor.name} has invited you to Scheduler Admin, as {member}. Choose your password here:\n\n"
            f"{link}\n\nThe link works once, within {link_lifetime()}.\n"
        )
        try:
            send_mail("Choose your Scheduler Admin password", body, None, [member.address])
        except OSError as error:
            logger.warning("The invitation to %s could not be mailed: %s", member.address, error)
        else:
            return Invitation(member.id, mailed_to=member.address)
    return Invitation(member.id, link)
