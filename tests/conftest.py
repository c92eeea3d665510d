"""The suite runs on SQLite, or on the PostgreSQL that TEST_DATABASE_URL names."""

import os

import pytest
from django.db import connection
from django.db.models.signals import post_migrate
from hypothesis import settings as hypothesis_settings

from jobs.conf import config
from jobs.models import AuditEntry, Replan
from tests.support.cluster import Cluster

pytest_plugins = ["tests.support.world"]

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "postgres: only in the PostgreSQL pass")
    config.addinivalue_line(
        "markers", "sqlite: only in the SQLite pass; also for slow tests that no database affects"
    )
    post_migrate.connect(_forget_the_flush)


def _forget_the_flush(**_):
    # Emptying the tables between tests is hand-written SQL too, and the triggers record it.
    AuditEntry.objects.all().delete()
    Replan.objects.all().delete()


def pytest_collection_modifyitems(config, items):
    other = "postgres" if connection.vendor == "sqlite" else "sqlite"
    elsewhere = [item for item in items if item.get_closest_marker(other)]
    config.hook.pytest_deselected(items=elsewhere)
    items[:] = [item for item in items if not item.get_closest_marker(other)]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Under CI a skip is a failure: {report.longrepr}"
    return report


@pytest.fixture
def configure(monkeypatch):
    """`configure(SCHEDULER_ALLOW_SHELL="true")` sets variables here and for nodes started later."""

    def set_variables(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        config.cache_clear()

    yield set_variables
    monkeypatch.undo()
    config.cache_clear()


@pytest.fixture
def cluster(transactional_db, tmp_path):
    """Starts real nodes on the test database, and ends them afterwards."""
    with Cluster(tmp_path) as cluster:
        yield cluster
