"""The node's hot path: one step that stores finished runs and takes new ones.

Python has made every decision before; the two engines only store them, and differ in no rule.
"""

from django.db import connection

from jobs.store.cycle.postgres import PostgresEngine
from jobs.store.cycle.protocol import Engine
from jobs.store.cycle.sqlite import SqliteEngine


def open_engine() -> Engine:
    """An engine on this thread's connection, good until that connection closes."""
    connection.ensure_connection()
    return SqliteEngine() if connection.vendor == "sqlite" else PostgresEngine()
