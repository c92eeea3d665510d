"""Managed PostgreSQL gives no superuser."""

from urllib.parse import urlsplit

import psycopg
import pytest
from django.db import connection

from tests.rules.wcs import job_row, run_row
from tests.support.cluster import database_url
from tests.support.waiting import wait_for

pytestmark = pytest.mark.postgres


@pytest.fixture
def owners_url(sql):
    name, server = f"{connection.settings_dict['NAME']}_plain", urlsplit(database_url())
    drop = (f"DROP DATABASE IF EXISTS {name} WITH (FORCE)", f"DROP ROLE IF EXISTS {name}")
    for statement in (
        *drop,
        f"CREATE ROLE {name} LOGIN PASSWORD 'x'",
        f"CREATE DATABASE {name} OWNER {name}",
    ):
        sql(statement)
    yield server._replace(netloc=f"{name}:x@{server.netloc.rpartition('@')[2]}", path=name).geturl()
    for statement in drop:
        sql(statement)


def test_a_plain_owner_can_migrate_run_a_node_and_write_sql(owners_url, cluster):
    migration = cluster.spawn("migrate", DATABASE_URL=owners_url)
    assert migration.popen.wait(120) == 0, migration.output
    cluster.start_node(DATABASE_URL=owners_url)
    with psycopg.connect(owners_url, autocommit=True) as client:
        client.execute(job_row(SCCJOBREFNUM=50_000, SCCSTART="'2400-01-01'"))
        client.execute(run_row())
        assert wait_for(lambda: client.execute("SELECT 1 FROM schstatus WHERE scsstate = 'C'").fetchall())
        assert client.execute("SELECT to_regclass('schconfig_texts')").fetchone() != (None,)
