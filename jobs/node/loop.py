"""The node's main loop: wait, hear the workers, talk to the database, and stop in good order."""

import logging
import math
import signal
import socket
import time

from django.db import Error

from jobs.alerts.postman import Postman
from jobs.conf import config
from jobs.domain.results import Result
from jobs.domain.states import BROADCAST_POOL, DEFAULT_POOL, Reason
from jobs.models import Store
from jobs.node.crew import Crew
from jobs.node.dispatcher import Dispatcher
from jobs.node.link import Link
from jobs.node.live import save_running
from jobs.node.slots import Slots
from jobs.reports.clock import Clock
from jobs.store import nodes
from jobs.store.cycle.contention import is_contention
from jobs.store.cycle.protocol import Fenced, Head
from jobs.store.transactions import Wake, reading

POLL_SECONDS = 0.75  # What a change takes at worst to be noticed, when its notification is lost.
_LEAST_BETWEEN_POLLS = 0.02
_SQLITE_GLANCE = 0.025
_LINGER = 0.0005
_WORTH_A_CYCLE = 16
_MOST_WARM = 10
_IDLE_WORKER_SECONDS = 60
_LAST_CHANCE_SECONDS = 10
logger = logging.getLogger("jobs.node")


class Loop:
    _link: Link
    _dispatcher: Dispatcher

    def __init__(self, crew: Crew) -> None:
        """From here on, SIGTERM and Ctrl-C ask for an orderly stop."""
        self._crew = crew
        self._clock = Clock()
        self._slots = Slots(crew, self._clock)
        self._postman = Postman()
        self._polled = self._next_poll = self._shown = 0.0
        self._stop_requests = self._stops_heeded = 0
        self._end_jobs_at = self._give_up_at = math.inf
        self._is_ready = False
        woken, self._waker = socket.socketpair()
        self._waker.setblocking(False)
        signal.set_wakeup_fd(self._waker.fileno(), warn_on_full_buffer=False)
        crew.watch(woken.fileno(), lambda: woken.recv(4096))
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._on_signal)

    def run(self, link: Link) -> bool:
        """Work until told to stop. Says whether every result was saved."""
        self._link, self._dispatcher = link, Dispatcher(link.node, self._slots, self._clock)
        link.meanwhile = self._work_meanwhile
        try:
            while not (self._stops_heeded and self._slots.is_empty and self._link.is_settled):
                if time.monotonic() > self._give_up_at:
                    return False
                if self._stops_heeded and self._slots.is_empty and self._link.has_been_away:
                    return False  # Nothing is left to save, and there is no database to tell.
                self.run_once()
            return True
        finally:
            self._slots.write_log()
            self._postman.stop()

    def run_once(self) -> None:
        self._wait()
        now = time.monotonic()
        self._slots.collect()
        if now >= self._slots.next_deadline:
            self._slots.enforce_deadlines(now)
        if self._stop_requests:
            self._wind_down(now)
        try:
            with self._link.guard:
                self._talk(now)
        except (Error, Fenced) as error:
            if is_contention(error):  # Rolled back whole, so it can simply be tried again.
                time.sleep(_LEAST_BETWEEN_POLLS)
            else:
                self._link.drop(error)
        self._slots.write_log()

    def _wait(self) -> None:
        crew, link = self._crew, self._link
        if link.engine:
            due = min(self._next_poll, link.next_beat, self._dispatcher.next_due())
            if link.descriptor is None:
                due = min(due, time.monotonic() + _SQLITE_GLANCE)
        else:
            due = link.next_attempt
        due = min(due, self._slots.next_deadline, self._end_jobs_at, self._give_up_at)
        feeder = self._slots.feeder
        feeder.poll(0 if crew.finished else max(due - time.monotonic(), 0))
        # One commit for all is cheaper than several, so wait a moment for runs that have only just begun.
        # With many slots, though, store one half while the workers get on with the other.
        ended = 0
        while crew.busy and (ended := ended + len(crew.finished)) < max(len(crew.waiting), _WORTH_A_CYCLE):
            self._slots.collect()
            age = time.monotonic() - next(reversed(crew.busy)).began
            if not (feeder.is_feeding or (ended and 0 <= age < _LINGER)):
                break
            feeder.poll(_LINGER)

    def _work_meanwhile(self) -> None:
        """What the node does while the database works on a cycle."""
        self._slots.write_log()
        self._slots.feeder.poll(1)

    def _talk(self, now: float) -> None:
        link, dispatcher = self._link, self._dispatcher
        if not link.engine:
            if now < link.next_attempt:
                return
            self._reconnect()
        if now >= link.next_beat:
            link.beat(stopping=bool(self._stop_requests))
        assert link.engine
        self._hear(link.news())
        # Polling takes a moment, which a run that is about to fall due should not have to wait for.
        if now >= self._next_poll and (
            not 0 < dispatcher.next_due() - now < 0.01 or now > self._next_poll + 0.1
        ):
            self._poll(now)
        if dispatcher.next_due() <= time.monotonic():
            dispatcher.run_once(link.engine)
        self._hear(link.engine.news(read=False))
        link.recovered()

    def _hear(self, news: set[Wake | Head]) -> None:
        lanes = self._dispatcher.lanes
        for each in news:
            if isinstance(each, Head):
                lanes.offer(*each)
            else:
                lanes.is_stale = True
                if each == Wake.ORDERS:
                    self._next_poll = min(self._next_poll, self._polled + _LEAST_BETWEEN_POLLS)

    def _reconnect(self) -> None:
        if (held := self._link.connect()) is not None:
            self._dispatcher.reconcile(held)
        else:
            self._end_all_jobs("This node was declared lost.", at_once=True)
            while self._crew.busy:
                self._crew.poll(1)
            self._slots.forget_all()
            self._link.rejoin()
        if self._dispatcher.node is not self._link.node:  # Also when the connection broke just after joining.
            self._dispatcher = Dispatcher(self._link.node, self._slots, self._clock)
        self._next_poll = 0

    def _poll(self, now: float) -> None:
        link, dispatcher, slots = self._link, self._dispatcher, self._slots
        assert link.engine
        self._polled, self._next_poll = now, now + POLL_SECONDS
        with reading():
            if not self._is_ready:
                dispatcher.survey(link.engine)  # Sets the clock.
            orders = nodes.read_orders(link.node, self._clock.now())
            if not (orders and orders.is_ours):
                raise Fenced
            own_pools = link.node.pools
            slots.resize(
                orders.slots
                if own_pools is None
                else {BROADCAST_POOL: orders.slots.get(BROADCAST_POOL, 10), **own_pools}
            )
            if any(store for _, store in config().secrets):
                slots.store_names = {store.id: str(store) for store in Store.objects.all()}
            self._obey_kills()
            dispatcher.survey(link.engine)
        dispatcher.lanes.paused = set(slots.sizes) if orders.all_paused else orders.paused_pools
        dispatcher.is_taking = not (orders.draining or self._stop_requests)
        dispatcher.broadcasting.may_be_due |= orders.has_broadcast and dispatcher.is_taking
        if orders.needs_planning:
            link.watcher.plan()
        if orders.has_mail:
            self._postman.wake()
        else:
            self._postman.tidy()
        if now - self._shown > POLL_SECONDS / 2:
            self._shown = now
            save_running(self._crew, now)
        if dispatcher.is_taking:
            warm = slots.sizes.get(DEFAULT_POOL, 0) if own_pools is None else sum(own_pools.values())
            self._crew.keep_warm(min(warm, _MOST_WARM), _IDLE_WORKER_SECONDS)
        if not self._is_ready:
            self._is_ready = True
            while self._crew.is_hiring:
                self._crew.poll(1)
            pools = ", ".join(f"{name}={size}" for name, size in sorted(slots.sizes.items()))
            print(f"Node {link.node} is ready, with the pools {pools}.", flush=True)

    def _obey_kills(self) -> None:
        for of_broadcasts in (False, True):
            running = {
                task.run_id: task
                for task in self._crew.busy
                if task.run_id and (task.row is None) == of_broadcasts
            }
            for run_id in nodes.kill_requests(running, of_broadcasts=of_broadcasts) if running else ():
                self._crew.stop(
                    running[run_id], Result(Reason.KILLED.value, error="It was killed on request.")
                )

    def _on_signal(self, *_: object) -> None:
        self._stop_requests += 1

    def _wind_down(self, now: float) -> None:
        if not self._stops_heeded:
            self._dispatcher.is_taking = False
            self._link.next_beat = 0
            limit = config().drain_seconds
            self._end_jobs_at = math.inf if limit is None else now + limit
            if self._crew.busy:
                logger.warning(
                    "Stopping once %s running jobs end. Signal again to end them now.", len(self._crew.busy)
                )
        self._stops_heeded = self._stop_requests
        if self._give_up_at == math.inf and (self._stop_requests > 1 or now >= self._end_jobs_at):
            self._end_jobs_at, self._give_up_at = math.inf, now + _LAST_CHANCE_SECONDS
        if self._give_up_at < math.inf:
            self._end_all_jobs("The node was told to stop, and did not wait for this run.")

    def _end_all_jobs(self, why: str, *, at_once: bool = False) -> None:
        self._slots.feeder.release_all()
        for task in list(self._crew.busy):
            self._crew.stop(task, Result(Reason.LOST.value, error=why), at_once=at_once)
