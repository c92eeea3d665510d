"""Cutting database connections that hang. TCP alone does not notice a peer that accepts and never answers."""

import math
import os
import socket
import threading
import time
from contextlib import suppress
from typing import Any

import psycopg
from django.db import connections


class Guard:
    """One thread's connection, and by when it must answer."""

    def __init__(self, patience: float) -> None:
        self._database: Any = connections["default"]
        self._patience = patience
        self.deadline = math.inf

    def __enter__(self) -> None:
        self.deadline = time.monotonic() + self._patience

    def __exit__(self, *_: object) -> None:
        self.deadline = math.inf

    def cut(self) -> None:
        """Make the blocked call fail. SQLite has a timeout of its own."""
        if self._database.vendor == "postgresql" and (raw := self._database.connection):
            with suppress(OSError, psycopg.Error), socket.socket(fileno=os.dup(raw.fileno())) as twin:
                twin.shutdown(socket.SHUT_RDWR)


class Watchdog(threading.Thread):
    def __init__(self, period: float) -> None:
        super().__init__(name="watchdog", daemon=True)
        self._period = period
        self._guards: list[Guard] = []

    def guard(self, patience: float) -> Guard:
        """A guard for the calling thread's connection."""
        self._guards.append(guard := Guard(patience))
        return guard

    def run(self) -> None:
        while True:
            time.sleep(self._period)
            if any(guard.deadline < time.monotonic() for guard in self._guards):
                for guard in self._guards:  # They share a network, so do not wait for each to find out.
                    if guard.deadline < math.inf:
                        guard.cut()
