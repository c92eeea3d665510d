"""The node's second thread. It plans hand-edited jobs and watches the cluster, delaying no start."""

import logging
import math
import threading
import time
from contextlib import suppress
from datetime import datetime

from django.db import Error, connection

from jobs.conf import config
from jobs.node.lease import Lease
from jobs.node.watchdog import Watchdog
from jobs.reports.clock import database_now
from jobs.store.cycle.contention import is_contention
from jobs.store.cycle.protocol import Contended
from jobs.store.overdue import UNSERVED_AFTER
from jobs.store.recovery import MARGIN
from jobs.store.watching import plan_pending, watch_once

_PATIENCE_SECONDS = 30
_THOROUGH_EVERY = 100
logger = logging.getLogger("jobs.node")


class Watcher(threading.Thread):
    def __init__(self, watchdog: Watchdog, lease: Lease) -> None:
        super().__init__(name="watcher", daemon=True)
        self.connected_since = math.inf  # The main loop keeps this, on the monotonic clock.
        self._watchdog, self._lease = watchdog, lease
        self._clock_offset = math.inf
        self._steady_since = -math.inf
        self._started_at = time.monotonic()
        self._has_planning = threading.Event()
        self._period = min(4.0, config().lease_seconds / 3)

    def start(self) -> None:
        self.may_judge(database_now())  # The first reading of the clock.
        super().start()

    def plan(self) -> None:
        self._has_planning.set()

    def run(self) -> None:
        guard = self._watchdog.guard(_PATIENCE_SECONDS)
        next_watch, passes = time.monotonic() + self._period, 0
        while True:
            self._has_planning.wait(next_watch - time.monotonic())
            try:
                with guard:
                    if self._has_planning.is_set():
                        self._has_planning.clear()
                        if plan_pending():
                            self._has_planning.set()
                        time.sleep(0.01)  # Edits that are locked come straight back.
                    if (now := time.monotonic()) >= next_watch:
                        next_watch, passes = now + self._period, passes + 1
                        watch_once(
                            judge_nodes=self.may_judge,
                            judge_routes=now - self._started_at > UNSERVED_AFTER.total_seconds(),
                            thorough=passes % _THOROUGH_EVERY == 1,
                        )
            except Contended:
                pass
            except Error as error:
                if not is_contention(error):
                    logger.debug("The watcher lost the database: %s", error)
                    with suppress(Error):
                        connection.close()
                    time.sleep(0.2)
            except Exception:
                logger.exception("The watcher failed, and will try again.")
                time.sleep(1)

    def may_judge(self, database_time: datetime) -> bool:
        """Silence counts only after a whole lease in touch with a database whose clock did not leap ahead."""
        now = time.monotonic()
        before, self._clock_offset = self._clock_offset, database_time.timestamp() - now
        if self._clock_offset - before > MARGIN.total_seconds():
            self._steady_since = now
        since = max(self.connected_since, self._steady_since)
        return now - since > config().lease_seconds and self._lease.remaining > 0
