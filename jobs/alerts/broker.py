"""django-q2's ORM broker, made to sit out a database outage."""

import os
import signal
import time
from typing import Any

import psutil
from django.db import Error, connection
from django_q.brokers.orm import ORM

from jobs.alerts.outages import patiently


class PatientBroker(ORM):
    def __init__(self, list_key: str | None = None) -> None:
        patiently(lambda: ORM.__init__(self, list_key))  # It connects.

    def dequeue(self) -> Any:
        if _is_orphaned():
            os.killpg(0, signal.SIGKILL)
        try:
            return super().dequeue()
        except Error:
            connection.close()
            time.sleep(1)
            return None

    def acknowledge(self, task_id: int) -> None:
        patiently(lambda: self.delete(task_id))


def _is_orphaned() -> bool:
    """Whether the delivery process, which leads this session, was killed. django-q2 would run on for ever."""
    try:
        return psutil.Process(os.getsid(0)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
