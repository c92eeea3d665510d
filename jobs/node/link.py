"""The node's hold on the database: its connection, its row and its lease."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress

from django.db import Error, OperationalError, ProgrammingError, connection

from jobs.conf import config
from jobs.node.crew import Crew
from jobs.node.identity import Identity
from jobs.node.insisting import insist
from jobs.node.lease import Lease
from jobs.node.system import lease_time
from jobs.node.watchdog import Watchdog
from jobs.node.watcher import Watcher
from jobs.store import nodes
from jobs.store.cluster import require_own_database
from jobs.store.cycle import open_engine
from jobs.store.cycle.protocol import Engine, Fenced, Head
from jobs.store.facts import Claim
from jobs.store.schema.migrating import require_current_schema
from jobs.store.transactions import Wake

_LONGEST_BETWEEN_ATTEMPTS = 1.0
_BRIEF_OUTAGE_SECONDS = 3
logger = logging.getLogger("jobs.node")


class Link:
    def __init__(self, identity: Identity, lease: Lease, crew: Crew) -> None:
        self._identity, self._lease, self._crew = identity, lease, crew
        self._seconds = config().lease_seconds
        watchdog = Watchdog(period=min(1.0, self._seconds / 10))
        self.guard = watchdog.guard(patience=min(max(self._seconds / 3, 1.5), 15))
        self.watcher = Watcher(watchdog, lease)
        self.engine: Engine | None = None
        self.descriptor: int | None = None
        self.next_attempt = self.next_beat = 0.0
        self.is_settled = True  # False while a step's outcome is unknown.
        self.meanwhile: Callable[[], None] = lambda: crew.poll(1)
        self._failures = 0
        self._lost_at = math.inf
        self._doubts_schema = False
        self._is_readable = False
        self._next_glance = 0.0
        watchdog.start()
        self._join()

    @property
    def has_been_away(self) -> bool:
        return time.monotonic() > self._lost_at + _BRIEF_OUTAGE_SECONDS

    def open(self, *, has_seen_the_cluster: bool) -> None:
        """Start working. A node that may have missed an outage judges no other for a whole lease."""
        self._listen()
        if has_seen_the_cluster:
            self.watcher.connected_since = -math.inf
        self.watcher.start()

    def connect(self) -> list[Claim] | None:
        """Reconnect, and return the rows that this node holds; None if it has been declared lost."""
        connection.ensure_connection()
        if self._doubts_schema:
            require_current_schema()
        sent = lease_time()
        held = nodes.fence(self.node)
        require_own_database()
        if held is not None:
            self._renew(sent)
            self._listen()
        return held

    def rejoin(self) -> None:
        logger.warning("This node was declared lost, and has ended its jobs. It joins again as a new one.")
        require_current_schema()
        self._join()
        self._listen()

    def beat(self, *, stopping: bool) -> None:
        sent = lease_time()
        if not nodes.beat(self.node, stopping=stopping):
            raise Fenced
        self._renew(sent)

    def news(self) -> set[Wake | Head]:
        assert self.engine
        read, self._is_readable = self._is_readable, False
        if self.descriptor is None and (now := time.monotonic()) >= self._next_glance:
            read, self._next_glance = True, now + 0.02
        return self.engine.news(read=read)

    def drop(self, error: Exception) -> None:
        if not self._failures and not isinstance(error, Fenced):
            logger.warning(
                "Lost touch with the database, and will keep trying: %s", " ".join(str(error).split())
            )
        # A missing column or function: a newer release has migrated, and trying again cannot help.
        self._doubts_schema = isinstance(error, ProgrammingError) or (
            isinstance(error, OperationalError) and str(error).startswith("no such ")
        )
        if self.descriptor is not None:
            self._crew.unwatch(self.descriptor)
        self.engine, self.descriptor, self.is_settled = None, None, False
        self.watcher.connected_since = math.inf
        with suppress(Error):
            connection.close()
        self.next_attempt = time.monotonic() + min(
            0.05 * self._failures, _LONGEST_BETWEEN_ATTEMPTS, self._seconds / 10
        )
        self._failures += 1
        self._lost_at = min(self._lost_at, time.monotonic())

    def leave(self) -> None:
        with suppress(Error), self.guard:
            insist(lambda: nodes.leave(self.node))
            self._lease.give_up()

    def _join(self) -> None:
        sent = lease_time()
        self.node = self._identity.join()
        self._renew(sent)

    def _renew(self, sent: float) -> None:
        if self._lease.remaining <= 0:  # We were frozen or cut off, and the others may have been too.
            self.watcher.connected_since = time.monotonic()
        self._lease.renew(self.node.id, sent + self._seconds)
        self.next_beat = time.monotonic() + min(self._seconds / 6, 5) - (lease_time() - sent)

    def _listen(self) -> None:
        engine = open_engine()
        self.descriptor = engine.listen(self._await_answer)
        if self.descriptor is not None:
            self._crew.watch(self.descriptor, self._note_readable)
        self.engine, self.is_settled = engine, True
        self.watcher.connected_since = time.monotonic()

    def recovered(self) -> None:
        """A whole pass has worked."""
        if self._failures:
            self._failures, self._lost_at = 0, math.inf
            logger.warning("The database answers again.")

    def _await_answer(self) -> None:
        self._is_readable = False
        while not self._is_readable:
            self.meanwhile()
        self._is_readable = False

    def _note_readable(self) -> None:
        self._is_readable = True
