"""Members, invitations, tokens and `resetadmin`."""

import socket
from io import StringIO

import pytest
from django.contrib.auth import get_user_model
from django.core.management import CommandError, call_command

from jobs.domain.errors import Forbidden, Invalid, NotFound, Refused, Stale
from jobs.models import AuditEntry, Member, Notification, Token
from jobs.store import defining, invitations, people, tokens
from tests.support.world import ROOT

User = get_user_model()


def test_the_first_admin_is_made_once_and_owns_a_member(db):
    password = people.create_first_admin()
    admin = Member.objects.get(user__username="admin").user
    assert admin.is_superuser and admin.is_staff and admin.check_password(password)
    assert people.create_first_admin() is None


def test_a_superuser_gets_a_member_on_signing_in(world):
    world.client("root"), world.client("nobody")
    assert world.actor("root").member_id == world.member("root").id
    assert not Member.objects.filter(user=world.users["nobody"]).exists()


def test_resetadmin_reactivates_and_prints_a_password_that_works(world):
    people.set_active(world.member("shop_admin").id, False, ROOT)
    call_command("resetadmin", "shop_admin", stdout=(printed := StringIO()))
    user = User.objects.get(username="shop_admin")
    assert user.is_active and not user.is_superuser and user.check_password(printed.getvalue().split()[-1])
    with pytest.raises(CommandError, match="no user stranger"):
        call_command("resetadmin", "stranger")


def test_an_invitation_is_mailed_and_its_link_is_stored_nowhere(world, mailoutbox):
    invitation = invitations.invite("newcomer", "new@example.com", world.shop.id, "viewer", ROOT)
    assert (invitation.link, invitation.mailed_to) == (None, "new@example.com")
    assert "/welcome/" in mailoutbox[0].body
    assert "/welcome/" not in f"{list(Notification.objects.values())}{list(AuditEntry.objects.values())}"


def test_the_link_is_shown_when_the_mail_server_is_down(world, settings):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = deaf.getsockname()
        assert "/welcome/" in invitations.invite("newcomer", "new@example.com", 0, "viewer", ROOT).link


def test_a_bad_invitation_leaves_no_user(world):
    for username, email, store_id, role, keyword in (
        ("two words", "", 0, "viewer", "username"),
        ("SHOP_ADMIN", "", 0, "viewer", "username"),
        ("new", "nonsense", 0, "viewer", "email"),
        ("new", "", 404, "viewer", "store"),
        ("new", "", 0, "king", "role"),
    ):
        with pytest.raises(Invalid) as caught:
            invitations.invite(username, email, store_id, role, ROOT)
        assert set(caught.value.errors) == {keyword}
    assert User.objects.count() == len(world.users)


def test_a_site_administrator_cannot_take_over_an_account(world):
    actor = world.actor("site_admin")
    world.client("root")
    assert invitations.invite("nobody", "", 0, "viewer", actor)[1:] == (None, None)
    for member in (world.member("nobody"), world.member("root")):
        with pytest.raises(Refused, match="superuser"):
            invitations.renew_link(member.id, actor)
        with pytest.raises(Refused, match="superuser"):
            tokens.create_token("theirs", actor, member_id=member.id)
        with pytest.raises(Refused, match="superuser"):
            people.set_active(member.id, False, actor)
        with pytest.raises(Refused, match="superuser"):
            people.set_address(member.id, "mine@example.com", actor)
    assert invitations.renew_link(world.member("nobody").id, world.actor("root")).mailed_to


def test_a_host_projects_user_with_no_password_is_no_newcomer(world):
    actor = world.actor("site_admin")
    User.objects.create_user("single_sign_on")
    invitation = invitations.invite("single_sign_on", "mine@example.com", 0, "viewer", actor)
    assert invitation[1:] == (None, None)
    with pytest.raises(Refused, match="superuser"):
        invitations.renew_link(invitation.member_id, actor)
    assert invitations.renew_link(invitations.invite("new", "", 0, "viewer", actor).member_id, actor).link


def test_the_last_site_administrator_cannot_be_locked_out(world):
    world.users["root"].delete()
    last = world.member("site_admin").id
    invitations.invite("has_no_password_yet", "", 0, "administrator", ROOT)
    with pytest.raises(Refused, match="last site administrator"):
        people.set_active(last, False, ROOT)
    with pytest.raises(Refused, match="last site administrator"):
        people.set_role(last, 0, "viewer", ROOT)
    people.set_role(world.member("site_viewer").id, 0, "administrator", ROOT)
    people.set_role(last, 0, None, ROOT)
    assert not world.actor("site_admin").roles


def test_a_role_changed_from_an_old_page_is_refused(world):
    member = world.member("shop_viewer")
    people.set_role(member.id, world.other.id, "viewer", ROOT, version=member.version)
    with pytest.raises(Stale):
        people.set_role(member.id, 0, "viewer", ROOT, version=member.version)
    with pytest.raises(Forbidden):
        people.set_role(member.id, world.shop.id, "administrator", world.actor("shop_admin"))


def test_a_token_acts_as_its_member_until_either_is_ended(world):
    owner = world.actor("shop_viewer")
    token = tokens.create_token("script", owner)
    assert token.text not in str(list(Token.objects.values()))
    assert tokens.actor_for_token(token.text).roles == owner.roles
    assert Token.objects.get(id=token.id).last_used
    assert tokens.actor_for_token(token.text[:-1]) is None

    people.set_active(owner.member_id, False, ROOT)
    assert tokens.actor_for_token(token.text) is None
    people.set_active(owner.member_id, True, ROOT)
    with pytest.raises(NotFound):
        tokens.revoke_token(token.id, world.actor("shop_admin"))
    tokens.revoke_token(token.id, owner)
    assert tokens.actor_for_token(token.text) is None


def test_a_store_administrator_cannot_tell_which_users_exist(world):
    for member in ("site_admin", "stranger"):
        keywords = {"command": "Work", "store": world.shop.id, "member": member}
        with pytest.raises(Invalid, match="Only a site administrator may set the member"):
            defining.create_job(keywords, world.actor("shop_admin"))
