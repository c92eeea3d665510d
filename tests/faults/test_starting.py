"""`serve`, `migrate`, and databases that a node must refuse."""

import re
import signal
import socket

import httpx
import psycopg
import pytest
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from jobs import api
from jobs.domain.errors import Refused
from jobs.models import Node, Notification, Run
from jobs.store.cycle.postgres_functions import cycle
from jobs.store.schema.migrating import require_current_schema
from tests.faults.conftest import OWNER, are_gone, outcomes, start_gated
from tests.support.postgres import free_port
from tests.support.waiting import wait_for

SMALL = ("--pool", "default=1")


def refusal(process):
    assert process.popen.wait(60) == 1
    [line] = process.output.splitlines()
    return line


@pytest.mark.sqlite
def test_serve_starts_from_nothing_replaces_a_dead_node_and_stops_everything_on_ctrl_c(cluster):
    arguments, own_database = ("serve", "--bind", "127.0.0.1:0"), {"DATABASE_URL": ""}
    serve = cluster.spawn(*arguments, **own_database)
    serve.wait_until_it_says("is ready")
    url = re.search(r"http://127.0.0.1:\d+/", serve.output)[0]
    assert re.search(r"^Password: \S{12,}$", serve.output, re.MULTILINE)
    assert httpx.get(f"{url}healthz", timeout=60, trust_env=False).status_code == 200
    assert (cluster.folder / "var/scheduler.sqlite3").stat().st_mode & 0o077 == 0

    next(child for child in serve.popen.children() if "runscheduler" in child.cmdline()).kill()
    wait_for(lambda: serve.output.count("-1 is ready") == 2)
    family = serve.family()
    serve.signal(signal.SIGINT)

    assert serve.popen.wait(60) == 0 and "Traceback" not in serve.output
    wait_for(lambda: are_gone(family))

    again = cluster.spawn(*arguments, SCHEDULER_ENABLED="false", **own_database)
    again.wait_until_it_says("The console is")
    family = again.family()
    again.signal(signal.SIGKILL)
    wait_for(lambda: are_gone(family))
    assert "Password" not in again.output


@pytest.mark.postgres
def test_a_port_in_use_or_an_unusable_database_gets_one_line(own):
    cluster = own.cluster
    nowhere = f"postgresql://someone:hunter2@127.0.0.1:{free_port()}/shop"
    with psycopg.connect(own.server.url(), autocommit=True) as server:
        server.execute("CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        in_use = cluster.spawn("serve", "--bind", f"127.0.0.1:{taken.getsockname()[1]}")
        unreachable = cluster.spawn("serve", "--bind", "127.0.0.1:0", DATABASE_URL=nowhere)
        latin = cluster.spawn("runscheduler", DATABASE_URL=own.server.url("latin"))
        missing = cluster.spawn("runscheduler", DATABASE_URL="")

        assert "the port is in use" in refusal(in_use)
    assert "Cannot reach the database shop" in refusal(unreachable) and "hunter2" not in unreachable.output
    assert "encoding is LATIN1" in refusal(latin)
    assert "manage.py migrate" in refusal(missing) and not list(cluster.folder.glob("var/*.sqlite3"))


def test_migrations_that_race_are_applied_once(request, tmp_path):
    if connection.vendor == "sqlite":
        cluster, url = request.getfixturevalue("cluster"), f"sqlite:///{tmp_path}/new.sqlite3"
    else:
        own = request.getfixturevalue("own")
        cluster, url = own.cluster, own.server.create_database("empty", "template0")

    racers = [cluster.spawn("migrate", "--skip-checks", DATABASE_URL=url) for _ in range(2)]

    assert [racer.popen.wait(120) for racer in racers] == [0, 0]
    assert sorted(racer.output.count("Applying jobs.0001") for racer in racers) == [0, 1]


def test_a_schema_from_another_release_is_refused(db):
    recorder = MigrationRecorder(connection)
    require_current_schema()

    recorder.record_applied("jobs", "9999_from_the_future")
    with pytest.raises(Refused, match="9999_from_the_future, from a newer release"):
        require_current_schema()

    recorder.migration_qs.filter(app="jobs").delete()
    with pytest.raises(Refused, match=r"manage\.py migrate"):
        require_current_schema()


@pytest.mark.postgres
def test_a_running_node_stops_when_a_newer_release_takes_its_schema_away(own):
    node = own.cluster.start_node(*SMALL)

    MigrationRecorder(connection).record_applied("jobs", "9999_from_the_future")
    with connection.cursor() as cursor:
        cursor.execute(f"DROP FUNCTION {cycle.name}")
    api.schedule("Work")

    assert node.popen.wait(60) == 1 and "from a newer release" in node.output
    assert "from a newer release" in refusal(own.cluster.spawn("runscheduler"))
    assert not Run.objects.exists()


@pytest.mark.postgres
def test_a_restored_copy_runs_nothing_and_mails_no_one_until_it_is_adopted(cluster, mail):
    production = cluster.start_node(*SMALL, SCHEDULER_URL="https://jobs.example.com")
    running, _ = start_gated(cluster, sender=OWNER, title="Running at the dump")
    production.end()
    Node.objects.update(heartbeat="2020-01-01T00:00Z")
    due = api.schedule("Work")
    staging = {"SCHEDULER_URL": "https://staging.example.com"}

    attempts = [
        cluster.spawn("runscheduler", **staging),
        cluster.spawn("runscheduler"),
        cluster.spawn("jobs", "recover", **staging),
    ]

    assert all("manage.py jobs adopt" in refusal(each) for each in attempts)
    assert Run.objects.get().state == "R" and not Notification.objects.exists() and not mail.messages
    assert cluster.spawn("jobs", "adopt", **staging).popen.wait(60) == 0
    cluster.start_node(*SMALL, **staging)
    assert (outcomes(cluster, due), outcomes(cluster, running)) == (["ok"], ["lost"])
    wait_for(lambda: mail.subjects(OWNER) == ["Running at the dump"])
