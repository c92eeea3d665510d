import time
from contextlib import contextmanager
from types import SimpleNamespace

import psutil
import pytest
from django.core.management import call_command
from django.db import connection

from jobs import api
from jobs.node.trees import is_alive
from tests.alerts.conftest import mail  # noqa: F401
from tests.faults.commands import misbehave
from tests.support.cluster import Cluster
from tests.support.postgres import Postgres
from tests.support.proxy import Proxy
from tests.support.waiting import wait_for

OWNER = "owner@example.com"
LEASE = 3


@pytest.fixture(autouse=True)
def misbehaving_commands(configure):
    configure(SCHEDULER_MODULES="tests.support.commands,tests.faults.commands")


def schedule_misbehaviour(cluster, how, amount=0, **options):
    return api.schedule(misbehave, {"how": how, "log": cluster.log, "amount": amount}, **options)


def start_family(cluster, **options):
    """Start a job with unruly children, and return its id and its processes."""
    job = schedule_misbehaviour(cluster, "raise_family", **options)
    [event] = wait_for(lambda: cluster.events("family", job))
    return job, [psutil.Process(pid) for pid in event["pids"]]


def start_gated(cluster, name="gate", **options):
    """Start a job that runs until the returned file exists."""
    gate = cluster.folder / name
    job = api.schedule("Work", {"log": cluster.log, "gate": gate}, **options)
    wait_for(lambda: cluster.events("start", job))
    return job, gate


def are_gone(processes):
    return not any(map(is_alive, processes))


def outcomes(cluster, job, count=1):
    return [run.reason or "ok" for run in cluster.ended_runs(job, count)]


@contextmanager
def timed(what):
    """For docs/reliability.md. `pytest -s` shows the figure, and no test depends on it."""
    began = time.monotonic()
    yield
    print(f"\nTIMED {time.monotonic() - began:.2f} s: {what}")


def _point_django_at(**settings):
    connection.close()
    connection.settings_dict.update(settings)


@pytest.fixture(scope="session")
def _own_server():
    with Postgres(durable=False) as server:
        yield server


@pytest.fixture
def own(_own_server, django_db_blocker, tmp_path):
    """A PostgreSQL that the test may stop, with a fresh database, a cluster on it, and a proxy to it."""
    server, before = _own_server, dict(connection.settings_dict)
    with django_db_blocker.unblock():
        try:
            _point_django_at(HOST="127.0.0.1", PORT=server.port, USER="postgres", NAME="template1")
            if "schsite" not in connection.introspection.table_names():
                call_command("migrate", verbosity=0, skip_checks=True)
            _point_django_at(NAME="faults")
            server.drop_database("faults")
            server.create_database("faults")
            with Proxy(server.port) as proxy, Cluster(tmp_path) as cluster:
                by_proxy = f"postgresql://postgres@127.0.0.1:{proxy.port}/faults"
                yield SimpleNamespace(server=server, cluster=cluster, proxy=proxy, by_proxy=by_proxy)
        finally:
            _point_django_at(**before)
            if server.pid is None:
                server.start()
