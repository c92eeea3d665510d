import subprocess
import sys

import pytest
from django.db import OperationalError, connection
from django.test import Client

from tests.support.cluster import ROOT, Cluster


def sign_in(client, password="x", user="site_admin", **headers):
    return client.post("/sign-in/", {"username": user, "password": password}, follow=True, **headers)


def test_the_scope_is_chosen_once_and_remembered(world, client):
    assert sign_in(client).redirect_chain[-1][0] == "/scope/"
    client.get("/status/", {"store": world.shop.id})
    client.post("/sign-out/")

    assert client.get("/status/").status_code == 302
    assert sign_in(client).redirect_chain[-1][0] == f"/status/?store={world.shop.id}"


def test_a_direct_link_uses_the_first_scope_that_the_user_may_see(world):
    client = world.client("shop_viewer")
    client.cookies["scheduler_scope"] = world.other.id
    assert client.get("/monitor/").wsgi_request.scope.id == world.shop.id


def test_wrong_passwords_lock_out_one_user_at_one_address(world, client):
    for attempt in range(5):  # A stranger's forwarded address counts for nothing.
        sign_in(client, "wrong", HTTP_X_FORWARDED_FOR=f"192.0.2.{attempt}")

    assert sign_in(client).status_code == 429
    assert sign_in(Client(), user="shop_admin").redirect_chain
    assert sign_in(Client(), REMOTE_ADDR="192.0.2.9").redirect_chain


@pytest.mark.parametrize(
    ("peer", "address", "is_secure"), [("10.0.0.1", "192.0.2.7", True), ("192.0.2.1", "192.0.2.1", False)]
)
def test_only_a_trusted_proxy_is_believed(db, client, configure, peer, address, is_secure):
    configure(SCHEDULER_TRUSTED_PROXIES="10.0.0.0/8")
    forwarded = {"X-Forwarded-For": "198.51.100.1, 192.0.2.7, 10.0.0.2", "X-Forwarded-Proto": "https"}
    request = client.get("/sign-in/", REMOTE_ADDR=peer, headers=forwarded).wsgi_request
    assert (request.META["REMOTE_ADDR"], request.is_secure()) == (address, is_secure)


def test_a_host_projects_own_login_is_not_bypassed(world, client, settings):
    settings.LOGIN_URL = "/admin/login/"
    assert sign_in(client).redirect_chain == [("/admin/login/?next=/", 302)]
    assert "_auth_user_id" not in client.session


def test_change_password(world, admin):
    new = dict.fromkeys(("new_password1", "new_password2"), "a long new phrase")
    admin.post("/password/", {"old_password": "x", **new})
    assert admin.get("/status/").status_code == 200
    assert sign_in(Client(), "a long new phrase").redirect_chain


def test_theme_and_zone_are_remembered_and_next_stays_on_this_site(admin):
    response = admin.post("/preferences/", {"theme": "dark", "zone": "Asia/Tokyo", "next": "//example.com/"})
    assert response.url == "/status/"
    text = admin.get("/status/").text
    assert 'data-bs-theme="dark"' in text
    assert "JST" in text


def test_changes_need_a_csrf_token_and_pages_have_a_strict_policy(world, admin):
    admin.handler.enforce_csrf_checks = True
    response = admin.post("/jobs/act/", {"action": "pause", "job": world.site_job})

    assert (response.status_code, "That form has expired" in response.text) == (403, True)
    assert "default-src 'self'" in response["Content-Security-Policy"]
    assert "unsafe" not in admin.get("/status/")["Content-Security-Policy"]


def test_error_pages(admin):
    def fail(*_):
        raise OperationalError("the server closed the connection")

    assert "no page at this address" in admin.get("/nowhere/").text
    assert "SCHEDULER_URL" in admin.get("/", headers={"Host": "example.com"}).text
    with connection.execute_wrapper(fail):
        response = admin.get("/status/")
    assert (response.status_code, "database is not answering" in response.text) == (503, True)


@pytest.mark.sqlite
def test_the_deployment_check_is_clean_under_https(db, tmp_path):
    environment = Cluster(tmp_path).environment(SCHEDULER_URL="https://scheduler.example.com")
    command = [sys.executable, ROOT / "manage.py", "check", "--deploy", "--fail-level", "WARNING"]
    result = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_browsers_find_an_icon(client, db):
    assert client.get("/favicon.ico").url.endswith(".svg")
