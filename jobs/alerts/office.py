"""The delivery process's loop: it hands due notifications to a django-q2 cluster of its own."""

import logging
import math
import os
import select
import signal
import sys
import time
from contextlib import suppress
from datetime import timedelta

from django.db import Error, connection, connections
from django.utils import timezone
from django_q.cluster import Cluster
from django_q.conf import Conf
from django_q.exceptions import TimeoutException
from django_q.models import OrmQ
from django_q.tasks import async_task

from jobs.alerts.delivery import deliver
from jobs.alerts.postman import FINISH_WITHIN
from jobs.alerts.queue_settings import MAIL_WORKERS, QUEUE_PREFIX, TASK_SECONDS
from jobs.domain.destinations import is_channel
from jobs.reports.clock import database_now
from jobs.store import deliveries
from jobs.store.cluster import require_own_database

IDLE_SECONDS = 60
_POLL_SECONDS, _BUSY_POLL_SECONDS = 0.5, 0.05
_REVIEW_SECONDS = 1
_ABANDONED_AFTER = timedelta(hours=1)

logger = logging.getLogger(__name__)


def deliver_task(ids: list[int]) -> None:
    """What django-q2 runs. It never fails, as that would leave a Task row: unsent rows fall due again."""
    try:
        deliver(ids, within=TASK_SECONDS / 3)
    except (Exception, TimeoutException) as error:
        logger.warning("Delivery of notifications was interrupted: %s", error)
        connection.close()


class Office:
    def __init__(self) -> None:
        self._cluster: Cluster | None = None
        self._closes_at: float | None = None
        self._reviewed = -math.inf

    def run(self) -> None:
        """Deliver until stdin closes and nothing is due, or until nothing has been due for a minute."""
        last_busy, away = time.monotonic(), False
        try:
            while self._is_open() and time.monotonic() < last_busy + IDLE_SECONDS:
                try:
                    if self._dispatch():
                        last_busy = time.monotonic()
                    elif self._closes_at:
                        break
                    away = False
                except Error as error:
                    if not away:
                        logger.warning("Notifications wait for the database: %s", error)
                    away = True
                    connection.close()
                self._pause(_BUSY_POLL_SECONDS if time.monotonic() < last_busy + 1 else _POLL_SECONDS)
        finally:
            self._close()

    def _is_open(self) -> bool:
        if self._cluster and not self._cluster.sentinel.is_alive():
            return False
        return self._closes_at is None or time.monotonic() < self._closes_at

    def _pause(self, seconds: float) -> None:
        if select.select([] if self._closes_at else [sys.stdin], [], [], seconds)[0]:
            self._close_soon()

    def _close_soon(self, *_: object) -> None:
        self._closes_at = self._closes_at or time.monotonic() + FINISH_WITHIN

    def _dispatch(self) -> bool:
        """Give each destination that has due rows one task at a time. Returns whether any is under way."""
        busy = {task.group() for task in OrmQ.objects.filter(key=Conf.CLUSTER_NAME)}
        now = database_now()
        waiting = deliveries.due_destinations(now, besides=busy)
        if (waiting or not self._cluster) and time.monotonic() > self._reviewed + _REVIEW_SECONDS:
            require_own_database()
            deliveries.give_up_on_old(now)
            self._reviewed = time.monotonic()
        for destination in waiting:
            has_worker = is_channel(destination) or sum(not is_channel(each) for each in busy) < MAIL_WORKERS
            if has_worker and (ids := deliveries.due_ids(destination, now)):
                self._cluster = self._cluster or self._start_cluster()
                async_task(f"{__name__}.{deliver_task.__name__}", ids, group=destination)
                busy.add(destination)
        return bool(busy)

    def _start_cluster(self) -> Cluster:
        abandoned = timezone.now() - _ABANDONED_AFTER
        OrmQ.objects.filter(key__startswith=QUEUE_PREFIX, lock__lt=abandoned).delete()
        connections.close_all()  # A fork must not share one.
        cluster = Cluster()
        cluster.start()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._close_soon)
        return cluster

    def _close(self) -> None:
        if self._cluster:
            # Cluster.stop() would wait for a destination that hangs. Its row falls due again.
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            os.killpg(os.getpid(), signal.SIGTERM)
            self._cluster.sentinel.join()
            with suppress(Error):
                OrmQ.objects.filter(key=Conf.CLUSTER_NAME).delete()
