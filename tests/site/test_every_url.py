"""Every URL of the console and of Django admin, with every role. A new URL fails here until it is listed."""

import copy
import re
from contextlib import contextmanager

import pytest
from django.apps import apps
from django.db import connection, transaction
from django.urls import URLResolver, get_resolver, reverse

from tests.support.world import MARKER

# The least that a GET needs. Under "public" and "anyone", a POST may change the user's own things.
NEEDS = {
    "public": "sign_in welcome",
    "signed in": "sign_out password preferences",
    "anyone": "home choose_scope tokens revoke_token calendars",
    "viewer": """overview audit notifications notification orders store calendar
        status runs monitor job run""",
    "manager": """remove_records order_new cancel_order resend
        job_new job_change job_duplicate job_action change_status kill_run retry_run""",
    "site viewer": "nodes broadcasts broadcast broadcast_run registries stores",
    "site admin": """drain_node resume_node save_pool delete_pool pause_pool resume_pool
        broadcast_new kill_broadcast kill_broadcast_run delete_broadcast refresh_registry calendar_new
        delete_calendar
        store_new rename_store delete_store add_command remove_command add_check remove_check
        tie_check untie_check import
        members member member_new set_role set_address renew_link deactivate_member reactivate_member""",
}
_ALL = {"public", "signed in", "anyone", "viewer", "manager", "site viewer", "site admin"}
_OF_A_STORE = _ALL - {"site viewer", "site admin"}
# role: (user, the store whose rows the URL names, what that allows)
ROLES = {
    "superuser": ("root", "shop", _ALL | {"superuser"}),
    "site administrator": ("site_admin", "shop", _ALL),
    "viewer of the site": ("site_viewer", "shop", _ALL - {"manager", "site admin"}),
    "store administrator": ("shop_admin", "shop", _OF_A_STORE),
    "viewer of a store": ("shop_viewer", "shop", _OF_A_STORE - {"manager"}),
    "another store's administrator": ("shop_admin", "other", {"public", "signed in", "anyone"}),
    "no role": ("nobody", "other", {"public", "signed in"}),
    "anonymous": ("anonymous", "other", {"public"}),
}
_WRITE = re.compile(r'\s*(?:INSERT INTO|UPDATE|DELETE FROM) (?!"django_session|"axes_|schownwrite)')


def patterns(resolver=None, namespace=None):
    """(name, argument names) of each console and admin URL."""
    for each in (resolver or get_resolver()).url_patterns:
        if isinstance(each, URLResolver):
            yield from patterns(each, each.namespace or namespace)
        elif namespace == "console" or (namespace == "admin" and each.name):
            yield f"{namespace}:{each.name}", list(each.pattern.regex.groupindex)


def sample_arguments(world, store, name, wanted):
    is_broadcast = "broadcast" in name
    samples = {
        "job_id": world.broadcast if is_broadcast else store.job,
        "run_id": world.broadcast_run if is_broadcast else store.run,
        "store_id": store.id,
        "command_id": store.command,
        "check_id": store.check,
        "notification_id": store.notification,
        "token_id": store.token,
        "calendar_id": world.calendar,
        "member_id": world.member("shop_viewer").id,
        "uidb64": "MQ",
        "token": "expired",
        "app_label": "jobs",
        "content_type_id": 1,
        **dict.fromkeys(("id", "object_id"), world.users["shop_viewer"].id),
    }
    if match := re.fullmatch(r"admin:(jobs|axes|auth)_([a-z]+)_[a-z]+", name):
        samples["object_id"] = getattr(apps.get_model(*match.groups()).objects.last(), "pk", 1)
    return {argument: samples[argument] for argument in wanted}


def form_for(world, store):
    """Enough for most actions to go ahead, if the role is allowed."""
    return {
        "name": "alpha-1",
        "slots": 1,
        "version": 0,
        "identifier": "new",
        "command": "Work",
        "days": 9,
        "order": store.order,
        "order_id": 1,
        "store_id": store.id,
        "check": store.check,
        "post": "yes",
        "username": "new",
        "role": "administrator",
        "email": "new@example.com",
    }


@contextmanager
def undone(client):
    """Yields the writes that were made, and afterwards takes them back."""
    writes, cookies = [], copy.deepcopy(client.cookies)

    def note(execute, sql, *rest):
        writes.extend([sql] if _WRITE.match(sql) else [])
        return execute(sql, *rest)

    with transaction.atomic():
        with connection.execute_wrapper(note):
            yield writes
        transaction.set_rollback(True)
    client.cookies = cookies


def is_refusal(response):
    to_sign_in = response.status_code == 302 and re.match("/sign-in/|/admin/login/", response.url)
    return bool(to_sign_in) or response.status_code in (403, 404)


@pytest.mark.sqlite
@pytest.mark.parametrize("role", ROLES)
def test_every_url(world, role):
    user, target, allowed = ROLES[role]
    store, client = getattr(world, target), world.client(user)
    needs = {f"console:{name}": level for level, names in NEEDS.items() for name in names.split()}
    needs |= {"admin:login": "public", "admin:logout": "public"}
    sees_everything, changed = "site viewer" in allowed, set()
    urls = list(patterns())
    assert {name for name, _ in urls if name.startswith("console:")} == {
        n for n in needs if "admin:" not in n
    }

    for name, wanted in urls:
        level = needs.get(name, "superuser")
        address = reverse(name, kwargs=sample_arguments(world, store, name, wanted))
        # An outsider tries another store's row from their own store, and a list by naming that store.
        is_shared = level == "anyone" or name == "console:calendar"
        scope = world.shop.id if wanted or is_shared else store.id
        address += "" if level in ("public", "signed in", "superuser") else f"?store={scope}"
        may = level in allowed or (is_shared and "anyone" in allowed)
        for method in ("get", "post"):
            with undone(client) as writes:
                data = form_for(world, store) if method == "post" else None
                response = getattr(client, method)(address, data)
                body = response.getvalue().decode() + str(response.headers) + str(response.cookies)
            place = f"{method.upper()} {address} ({name}): {response.status_code}"

            assert response.status_code < 500, place
            if not may:
                assert is_refusal(response) or response.status_code == 405, place
            elif method == "get" and name.startswith("console:"):
                assert not is_refusal(response), place
            if method == "get" or not may or ("manager" not in allowed and level != "anyone"):
                assert not writes, place
            assert sees_everything or MARKER not in body, place
            changed |= {name} if writes else set()

    # The probe can see a change, so its silence above means something.
    assert ("console:resend" in changed) == ("manager" in allowed)
    assert ("console:set_role" in changed) == ("site admin" in allowed)
    assert ("admin:jobs_job_delete" in changed) == ("superuser" in allowed)
