import logging
from base64 import b64encode

import pytest

from jobs.builtin.http import BODY_KEPT
from tests.builtin.conftest import call, failure, refusal
from tests.support.postgres import free_port
from tests.support.web_server import WebServer

pytestmark = pytest.mark.sqlite
LOGIN = b64encode(b"robot:Pa55/word").decode()


@pytest.fixture
def web(configure):
    with WebServer() as server:
        configure(
            SCHEDULER_ENDPOINTS=f"shop=http://{server.address}/api/,"
            f"private=http://robot:Pa55%2Fword@{server.address}/hooks/T0ken12345?key=K3y456789,"
            f"down=http://robot:Pa55word@127.0.0.1:{free_port()},broken=http://robot:Pa55/word@127.0.0.1",
            SCHEDULER_SECRETS="SHOP_TOKEN",
            SHOP_TOKEN="t0k3n",
        )
        yield server


def test_a_request_carries_its_parameters_as_text(web, capsys):
    status = call(
        "HttpRequest",
        endpoint="shop",
        path="/stock/a b#é%?full=1",
        method="POST",
        query=["q=a&b=c #", "q=2"],
        header="X-Note: {a}; $b",
        body='{"n": 1}',
        token="SHOP_TOKEN",
    )
    (request,) = web.requests
    assert (status, request.method, request.body) == (200, "POST", '{"n": 1}')
    assert request.path == "/api/stock/a%20b%23%C3%A9%25?full=1&q=a%26b%3Dc%20%23&q=2"
    assert request.headers["X-Note"] == "{a}; $b"
    assert request.headers["Content-Type"] == "application/json"
    assert request.headers["Authorization"] == "Bearer t0k3n"
    assert "at shop answered 200 OK" in capsys.readouterr().out


def test_a_token_can_go_in_another_header(web):
    call("HttpRequest", endpoint="shop", token="SHOP_TOKEN", token_header="X-Api-Key")
    assert (web.requests[0].headers["X-Api-Key"], web.requests[0].headers["Authorization"]) == ("t0k3n", None)


@pytest.mark.parametrize(
    "path",
    [
        "..",
        "a/../../b",
        "%2e%2E/b",
        "%252e%252e%252fb",
        "a/..%2fb",
        "..;/b",
        "..\\b",
        "a%0d%0ab",
        "//{}/",
        "http://{}/",
    ],
)
def test_a_path_cannot_leave_the_endpoint(web, path):
    assert "under the endpoint" in failure("HttpRequest", endpoint="shop", path=path.format(web.address))
    assert web.requests == []


def test_dots_and_at_signs_are_ordinary_in_a_name(web):
    call("HttpRequest", endpoint="shop", path="@team/v1..v2")
    assert web.requests[0].path == "/api/@team/v1..v2"


def test_a_redirect_is_followed_only_inside_the_endpoint(web):
    assert call("HttpRequest", endpoint="shop", path="old", query="to=/api/new") == 200
    assert web.requests[-1].path == "/api/new"
    with WebServer() as other:
        for place in (
            "/admin",
            "/api-2/",
            "/api/../admin",
            "/api/%2e%2e/admin",
            f"http://{other.address}/api/",
        ):
            web.requests.clear()
            assert "out of the endpoint" in failure("HttpRequest", endpoint="shop", query=f"to={place}")
            assert (len(web.requests), other.requests) == (1, [])
    assert "more than 5 times" in failure("HttpRequest", endpoint="shop", query="to=itself")


def test_the_endpoints_credentials_are_sent_and_never_shown(web, capsys, caplog):
    caplog.set_level(logging.INFO)
    shown = failure("HttpRequest", endpoint="private", path="go", query="status=403")
    assert shown == "GET /go at private answered 403 Forbidden."
    assert web.requests[0].path == "/hooks/T0ken12345/go?key=K3y456789&status=403"
    assert web.requests[0].headers["Authorization"] == f"Basic {LOGIN}"
    shown += failure("HttpRequest", endpoint="down") + failure("HttpRequest", endpoint="broken")
    shown += capsys.readouterr().out + caplog.text
    assert "ConnectError" in shown and "malformed" in shown and "status=403" in shown
    assert [secret for secret in ("Pa55", "T0ken12345", "K3y456789", LOGIN) if secret in shown] == []


def test_a_long_answer_is_cut_and_a_silent_server_fails_the_run(web, capsys):
    call("HttpRequest", endpoint="shop", query=f"size={BODY_KEPT + 1234}")
    assert capsys.readouterr().out.endswith("x\n[… 1,234 more bytes …]\n")
    assert "silent for 0.2 s" in failure("HttpRequest", endpoint="shop", path="hang", wait=0.2)


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("endpoint", "shp", "Did you mean shop?"),
        ("header", "X-A: 1\r\nX-B: 2", "on one line"),
        ("header", "Host: other", "cannot set Host"),
        ("token_header", "Host", "cannot set Host"),
        ("query", "key=mine", "sets key itself"),
        ("query", "novalue", "name=value"),
        ("method", "TRACE", "'GET'"),
        ("wait", "nan", "above 0"),
    ],
)
def test_bad_parameters_are_refused_by_name(web, name, value, words):
    assert words in refusal("HttpRequest", **{"endpoint": "private", name: value})[f"params.{name}"]
