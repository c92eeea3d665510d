"""/healthz and /metrics."""

import re
from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from prometheus_client.parser import text_string_to_metric_families

from jobs import api
from jobs.models import NextRun, Node, Notification
from jobs.store.transactions import writing
from tests.rest.conftest import Caller, caller_for
from tests.support.cluster import ROOT


def database_down(*_):
    raise OperationalError("server at db.internal closed the connection")


def test_health_needs_a_live_node_but_the_consoles_does_not(world, client):
    def statuses():
        return [
            client.get(path, HTTP_HOST="10.1.2.3").status_code for path in ("/healthz", "/healthz?console")
        ]

    assert statuses() == [200, 200]
    Node.objects.update(heartbeat=world.now - timedelta(hours=1))
    assert statuses() == [503, 200]
    with connection.execute_wrapper(database_down):
        assert statuses() == [503, 503]
        assert client.get("/healthz").text == "unavailable\n"


def test_without_the_database_the_api_says_so_and_no_more(call):
    with connection.execute_wrapper(database_down):
        assert call.refused(503, "GET /jobs") == {"detail": "The database does not answer. Try again."}
        assert call.client.get("/metrics").status_code == 503


def test_metrics_need_a_token_with_a_role_on_the_site(world):
    callers = (Caller(), caller_for(world, "shop_admin"), caller_for(world, "site_viewer"))
    assert [call.client.get("/metrics").status_code for call in callers] == [401, 403, 200]


def test_metrics_parse_and_tell_the_truth(world, call):
    world.add_node('odd"\\name', heartbeat=world.now - timedelta(hours=1))
    with writing():
        NextRun.objects.filter(job_id=world.site_job).update(
            node=world.node, route=None, queue="a:a-1:default"
        )
    for host in (None, "alpha"):
        api.schedule("Work", start=timedelta(minutes=-10), host=host)
    Notification.objects.filter(id=world.shop.notification).update(state="pending")

    families = list(text_string_to_metric_families(call.client.get("/metrics").text))
    found = {
        (sample.name.removeprefix("scheduler_"), *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }
    expected = {
        ("nodes",): 1,
        ("paused",): 0,
        ("slots", "default"): 10,
        ("runs_running", "default"): 1,
        ("runs_running", "broadcast"): 1,
        ("runs_queued", "default"): 2,
        ("runs_queued", "broadcast"): 0,
        ("runs_started_total",): world.other.run,
        ("runs_failed_last_hour",): 2,
        ("jobs_failing",): 2,
        ("jobs_broken",): 0,
        ("notifications_pending",): 1,
    }
    assert {key: found[key] for key in expected} == expected
    assert found["queue_wait_seconds", "default"] >= 600
    assert found["node_heartbeat_age_seconds", 'odd"\\name'] >= 3600
    documented = re.findall(r"^\| `scheduler_(\w+)", (ROOT / "docs/operations.md").read_text(), re.MULTILINE)
    assert set(documented) == {name for name, *_ in found}


@pytest.mark.sqlite
def test_metrics_scan_no_history(call):
    statements = []

    def note(execute, sql, params, many, context):
        statements.append((sql, params))
        return execute(sql, params, many, context)

    with connection.execute_wrapper(note):
        call.client.get("/metrics")
    with connection.cursor() as cursor:
        steps = [
            step
            for sql, params in statements
            if "schstatus" in sql
            for *_, step in cursor.execute(f"EXPLAIN QUERY PLAN {sql}", params).fetchall()
        ]
    assert steps and all(step.startswith("SEARCH") for step in steps), steps
