import sqlite3
from contextlib import closing

import psycopg
import pytest
from django.db import connection

from tests.support.cluster import database_url
from tests.support.stepping import SteppedNode


@pytest.fixture
def node(db):
    return SteppedNode()


@pytest.fixture
def sql(transactional_db):
    """Runs a statement as a user's own client would: on a plain connection that knows nothing of Django."""
    if connection.vendor == "sqlite":
        client = sqlite3.connect(connection.settings_dict["NAME"], isolation_level=None, timeout=60)
    else:
        client = psycopg.connect(database_url(), autocommit=True)

    def execute(statement):
        cursor = client.execute(statement)
        return cursor.fetchall() if cursor.description else None

    with closing(client):
        yield execute


@pytest.fixture
def newer_release():
    """The variables of a node that also has this folder's commands."""
    return {"SCHEDULER_MODULES": "tests.support.commands,tests.rules.commands"}
