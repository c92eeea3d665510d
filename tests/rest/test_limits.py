import pytest

from jobs.rest.limits import MOST_BYTES
from jobs.store.keywords import KEYWORDS
from tests.rest.conftest import Caller


@pytest.mark.sqlite
@pytest.mark.parametrize("path", ["/jobs", "/AddJob"])
@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        (b" " * (MOST_BYTES + 1), 413, "the limit is 2,097,152"),
        (b"[" * 1_000_000, 400, "nested more than 8"),
        (b'{"params":' * 9 + b"1" + b"}" * 9, 400, "nested more than 8"),
        (b'{"command": "Work",\n}', 400, "line 2 column 1"),
        (b'{"interval": NaN}', 400, "NaN is not a number"),
        (b'{"interval": ' + b"9" * 100_000 + b"}", 400, "not valid JSON"),
        (b'{"title": "\xff"}', 400, "not valid JSON"),
        (b"[]", 422, "body"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_a_body_past_a_limit_or_unreadable_is_refused_with_the_cause(call, path, body, status, message):
    assert message in call.refused(status, f"POST {path}", body)["detail"]


def test_a_strangers_body_is_not_looked_at(db):
    Caller().refused(401, "POST /jobs", b"[" * (MOST_BYTES + 1))


def test_a_chunked_body_is_not_taken_for_an_empty_one(call):
    response = call.client.generic("POST", "/api/scheduler/pause", headers={"Transfer-Encoding": "chunked"})
    assert response.status_code == 411


def test_json_needs_no_content_type_and_a_form_is_told_so(call):
    form = "application/x-www-form-urlencoded"
    assert call.client.post("/api/jobs", '{"command": "Work"}', form).status_code == 201
    assert "JSON" in call.client.post("/api/jobs", "command=Work", form).json()["detail"]


@pytest.mark.parametrize(
    ("request_line", "status", "message"),
    [
        ("GET /jobs?search=%00", 400, "NUL"),
        ("GET /jobs?limit=201", 422, "limit"),
        ("GET /jobs?stor_id=1", 422, "Did you mean store_id"),
        ("GET /runs?cursor=nonsense", 422, "not a page of this list"),
        ("GET /runs?since=yesterday", 422, "since"),
        (f"GET /jobs/{2**63}", 422, "job_id"),
        ("POST /jobs/", 404, "No address ends in /"),
    ],
)
def test_a_bad_address_is_refused_with_the_cause(call, request_line, status, message):
    assert message in call.refused(status, request_line)["detail"]


@pytest.mark.postgres  # Which is the stricter about text and numbers.
def test_no_kind_of_value_for_any_keyword_is_a_server_error(world, call):
    odd = [
        True,
        -1,
        1e308,
        10**30,
        "9" * 30,
        "²",
        "\0",
        "\ud800",
        "0001-01-01T00:00+23:59",
        [[]],
        {"\ud800": "\0"},
    ]
    order = {"command": "Work", "store": world.shop.id, "order_id": 1}
    for keyword in KEYWORDS:
        for value in odd:
            assert call("POST /orders", order | {keyword: value}).status_code < 500, (keyword, value)


def test_any_time_may_bound_a_list(call):
    assert len(call.ok("GET /runs?since=0001-01-01T00:00:00Z&until=2861-01-01T00:00:00-23:30")["items"]) == 2
