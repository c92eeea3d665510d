"""Waiting out a database outage in the delivery process."""

import time
from collections.abc import Callable

from django.db import InterfaceError, OperationalError, connection

_PATIENCE = 60


def patiently(write: Callable[[], object]) -> None:
    """Repeat a write while the database is away, so that a restart does not cause a second delivery."""
    deadline = time.monotonic() + _PATIENCE
    while True:
        try:
            write()
            return
        except (OperationalError, InterfaceError):
            if time.monotonic() > deadline:
                raise
            connection.close()
            time.sleep(0.5)
