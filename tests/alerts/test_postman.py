"""The real delivery process, with its django-q2 cluster."""

import os
from contextlib import suppress
from datetime import timedelta

import psutil
import pytest
from django.db import connection
from django.utils import timezone
from django_q.models import OrmQ, Task

from jobs.alerts.postman import Postman, start_detached
from jobs.alerts.queue_settings import QUEUE_PREFIX
from jobs.domain.destinations import destination_label
from jobs.models import Notification, Site
from tests.alerts.conftest import fresh, post
from tests.support.cluster import database_url
from tests.support.waiting import wait_for

OPS = "ops@example.com"


def offices():
    return [child for child in psutil.Process().children() if is_running(child, "jobs.alerts")]


def is_running(process, word=None):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE and (word is None or word in process.cmdline())


@pytest.fixture
def project(transactional_db, configure, tmp_path, monkeypatch):
    """A host project with a django-q2 cluster of its own, on the test database."""
    (tmp_path / "host_settings.py").write_text(
        "from scheduler_admin.settings import *\n"
        "Q_CLUSTER = {'name': 'host', 'sync': True, 'redis': {}, 'timeout': 1, 'ALT_CLUSTERS': {}}\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    configure(DJANGO_SETTINGS_MODULE="host_settings", DATABASE_URL=database_url(), Q_CLUSTER_NAME="host-long")
    yield
    for office in offices():
        os.killpg(office.pid, 9)
        office.wait(60)


def test_machines_with_different_keys_send_each_row_once_and_leave_no_litter(project, mail, configure):
    theirs = OrmQ.objects.create(key="host", payload="theirs", lock=timezone.now() - timedelta(days=1))
    OrmQ.objects.create(key=f"{QUEUE_PREFIX}dead", payload="", lock=theirs.lock)
    postmen = [Postman(), Postman()]
    for number, postman in enumerate(postmen):
        configure(SECRET_KEY=f"key-{number}")
        postman.wake()
        postman.wake()
    wait_for(lambda: len(offices()) == 2)
    for number in range(120):
        post(f"team-{number % 4}@example.com", f"Mail {number}")
    wait_for(lambda: not Notification.objects.exclude(state="sent").exists())
    family = [process for office in offices() for process in (office, *office.children(recursive=True))]

    post(OPS, "Written while stopping")
    for postman in postmen:
        postman.stop()
    subjects = sorted(message["Subject"] for message in mail.messages)
    assert subjects == [*sorted(f"Mail {number}" for number in range(120)), "Written while stopping"]
    wait_for(lambda: not any(map(is_running, family)))
    assert list(OrmQ.objects.all()) == [theirs]
    assert not Task.objects.exists()


def test_faults_of_one_destination_or_of_the_database_stop_nothing_else(project, mail, web, configure):
    hanging, working = f"json://{web.address}/hang?rto=60", f"json://{web.address}/works"
    configure(SCHEDULER_ALERT_TO=f"{hanging},{working}")
    stuck = [post(destination_label(hanging)), post("hangs@example.com")]
    postman = Postman()
    postman.wake()
    wait_for(lambda: all(fresh(row).attempts for row in stuck))
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                "WHERE datname = current_database() AND pid <> pg_backend_pid()"
            )
    others = [post(destination_label(working)), post(OPS)]
    wait_for(lambda: all(fresh(row).state == "sent" for row in others))
    assert (fresh(stuck[0]).attempts, fresh(stuck[0]).last_error) == (1, None)

    (office,) = offices()
    family = office.children(recursive=True)
    office.kill()
    wait_for(lambda: not any(map(is_running, family)), what="django-q2 to notice")
    postman.stop()


@pytest.mark.sqlite
@pytest.mark.filterwarnings("ignore:subprocess .* is still running")
def test_a_detached_process_delivers_and_exits_but_not_from_a_copy(project, mail, configure, capfd):
    Site.objects.update(url="https://production.example.com")
    post(OPS)
    for expected in (0, 1):
        start_detached()
        wait_for(offices)[0].wait(60)
        assert len(mail.messages) == expected
        assert ("jobs adopt" in capfd.readouterr().err) == (not expected)
        configure(SCHEDULER_URL="https://production.example.com")
