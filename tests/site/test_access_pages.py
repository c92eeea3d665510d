"""Stores, members and tokens."""

import re
from io import StringIO

from django.core.management import call_command
from django.test import Client
from django.urls import reverse

from jobs.models import Store, StoreCheck, StoreCommand, Token
from jobs.reports.store_commands import checks_of_command, commands_of_store
from jobs.store.tokens import actor_for_token

PASSWORD = "a long and unusual phrase"


def sign_in(username, password):
    return Client().post(reverse("console:sign_in"), {"username": username, "password": password}).status_code


def test_a_store_is_set_up_and_taken_down(world, post):
    assert post("shop_admin", "store_new", identifier="Garden").status_code == 403
    assert "is taken" in post("site_admin", "store_new", identifier="outdoor").text
    post("site_admin", "store_new", identifier="Garden")
    store = Store.objects.get(identifier="Garden").id
    post("site_admin", "add_command", store, command="SyncStock")
    post("site_admin", "add_check", store, name="Never", label="Closed")
    command, check = StoreCommand.objects.get(store=store).id, StoreCheck.objects.get(store=store).id
    post("site_admin", "tie_check", command, check=check)
    assert checks_of_command(store, "SyncStock") == {"Never": "Closed"}

    post("site_admin", "untie_check", command, check=check)
    assert not checks_of_command(store, "SyncStock")
    post("site_admin", "remove_check", check, version=0)
    post("site_admin", "remove_command", command, version=0)
    assert not commands_of_store(store) and not StoreCheck.objects.filter(id=check).exists()
    post("site_admin", "rename_store", store, identifier="Yard", version=0)
    assert "Yard" in post("site_admin", "delete_store", store, version=0, next="/stores/").text
    post("site_admin", "delete_store", store, version=1)
    assert not Store.objects.filter(id=store).exists()


def test_an_invited_member_sets_a_password_once(world, post, settings):
    settings.EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
    invitation = {"username": "newcomer", "role": "viewer", "store_id": world.shop.id}
    assert post("shop_admin", "member_new", **invitation).status_code == 403
    link = re.search(r"/welcome/[^<]+", post("site_admin", "member_new", **invitation).text)[0]

    browser = Client()
    form_address = browser.get(link).url
    browser.post(form_address, {"new_password1": PASSWORD, "new_password2": PASSWORD})
    assert sign_in("newcomer", PASSWORD) == 302
    assert "has been used" in Client().get(link, follow=True).text


def test_roles_address_and_deactivation(world, post):
    member, signed_in = world.member("shop_viewer").id, world.client("shop_viewer")
    promotion = {"store_id": world.shop.id, "role": "administrator", "version": 0}
    assert post("shop_admin", "set_role", member, **promotion).status_code == 403
    post("site_admin", "set_role", member, **promotion)
    assert world.actor("shop_viewer").may_manage(world.shop.id)
    post("site_admin", "set_address", member, email="desk@example.com", version=1)
    assert world.member("shop_viewer").address == "desk@example.com"

    post("site_admin", "deactivate_member", member, version=2)
    assert signed_in.get(reverse("console:overview")).status_code == 302
    post("site_admin", "reactivate_member", member, version=3)
    assert sign_in("shop_viewer", "x") == 302


def test_resetadmin_ends_a_lockout(world):
    assert [sign_in("root", "wrong") for _ in range(6)][-1] == 429
    call_command("resetadmin", "root", stdout=(printed := StringIO()))
    assert sign_in("root", printed.getvalue().split()[-1]) == 302


def test_a_token_is_shown_once_and_revoked_by_its_owner(world, get, post):
    response = post("shop_viewer", "tokens", name="script", member_id=world.member("site_admin").id)
    token = response.context["new"]
    assert token.text in response.text and token.text not in get("shop_viewer", "tokens").text
    assert actor_for_token(token.text).name == "shop_viewer"

    assert post("shop_admin", "revoke_token", token.id).status_code == 404
    post("shop_viewer", "revoke_token", token.id)
    assert Token.objects.get(id=token.id).revoked
