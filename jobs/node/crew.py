"""The node's side of its workers: handing them tasks, and hearing output, progress, results and deaths."""

import itertools
import os
import selectors
import signal
import socket
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NoReturn

import psutil

from jobs.catalog.secrets import secret_spellings
from jobs.domain.results import Result
from jobs.node import keeper
from jobs.node.capture import Capture
from jobs.node.hands import Hand
from jobs.node.tasks import Task
from jobs.node.trees import descendants, kill_all
from jobs.node.wire import GAVE_UP, PROGRESS, frame, unframe

_READ = 65536
_MOST_READS = 32  # Of one pipe at a time, so that one talkative job cannot hold up the node.


class KeeperDied(Exception):
    """Every process of the node's jobs has been killed, since nothing would end them later."""


class Crew:
    def __init__(self, keeper_socket: socket.socket) -> None:
        self.busy: dict[Task, Hand] = {}
        self.waiting: deque[Task] = deque()  # For the feeder to hand out.
        self.finished: list[Task] = []
        self._keeper = keeper_socket
        self._reports = b""
        self._hands: dict[int, Hand] = {}
        self._idle: list[Hand] = []
        self._tokens = itertools.count(1)
        self._secrets = [os.fsencode(spelling) for spelling in secret_spellings()]
        self._secrets.sort(key=len, reverse=True)
        self._selector = selectors.DefaultSelector()
        self.watch(keeper_socket.fileno(), self._hear_keeper)
        # A worker on a relay is not listened to until it rings, as waking for each result would slow both.
        self._muted: Hand | None = None
        self._bell, self._bell_rope = os.pipe()
        os.set_blocking(self._bell_rope, False)
        self.watch(self._bell, self._hear_bell)

    def watch(self, descriptor: int, on_readable: Callable[[], object]) -> None:
        self._selector.register(descriptor, selectors.EVENT_READ, on_readable)

    def unwatch(self, descriptor: int) -> None:
        with suppress(KeyError):
            self._selector.unregister(descriptor)

    def begin(self, tasks: Sequence[Task], seconds: float = 0) -> Hand:
        """Have one worker start the first task, and go on to the others for `seconds` at most."""
        hand = self._idle.pop() if self._idle else self._hire()
        now = time.monotonic()
        try:
            os.write(hand.channel, frame((now + seconds, [tuple(task.order) for task in tasks])))
        except OSError:  # It died while idle, so nothing has begun.
            return self.begin(tasks, seconds)
        hand.until = now + seconds
        hand.relay.extend(tasks[1:])
        self._assign(hand, tasks[0], now)
        if hand.relay:
            self._unmute()
            self.unwatch(hand.channel)
            self._muted = hand
        return hand

    def end_relay(self, hand: Hand) -> None:
        """Take back the tasks that the worker has not reached.

        It looks at the clock after sending each result. So once its time is up and its messages have been
        read, it can start none but its present task.
        """
        if hand.relay:
            self._unmute()
            time.sleep(max(hand.until - time.monotonic(), 0))
            while hand.relay and self._read_messages(hand):
                pass
            self._take_back(hand)

    def stop(self, task: Task, why: Result, *, at_once: bool = False) -> None:
        """End the task's whole process tree. It finishes when the last process is gone."""
        if task in self.busy:
            self.end_relay(self.busy[task])  # Or the signal could hit the next job.
        if (hand := self.busy.get(task)) and task.result is None and (at_once or not task.stopped):
            task.stopped = task.stopped or why
            self._ask(keeper.KILL if at_once else keeper.TERMINATE, hand.token)

    def keep_warm(self, count: int, idle_for: float) -> None:
        """Have `count` workers at least, and let go of others that have been idle for that many seconds."""
        while len(self._idle) + len(self.busy) < count:
            self._idle.insert(0, self._hire())
        long_ago = time.monotonic() - idle_for
        while len(self._idle) + len(self.busy) > count and self._idle and self._idle[0].idle_since < long_ago:
            self._ask(keeper.KILL, self._idle.pop(0).token)

    @property
    def is_hiring(self) -> bool:
        return not all(hand.pid for hand in self._hands.values())

    def poll(self, timeout: float) -> None:
        """Wait for news, and add tasks that are over to `finished`."""
        others = []
        for key, _ in self._selector.select(timeout):
            hand = key.data
            if type(hand) is not Hand:
                others.append(hand)
            elif key.fd == hand.channel:
                self._read_messages(hand)
            elif not hand.relay:  # During a relay, only the results tell whose output it is.
                self._read_output(hand)
        for on_readable in others:
            on_readable()

    def _hear_bell(self) -> None:
        os.read(self._bell, _READ)
        if hand := self._unmute():
            self._read_messages(hand)

    def _unmute(self) -> Hand | None:
        if hand := self._muted:
            self._muted = None
            self._selector.register(hand.channel, selectors.EVENT_READ, hand)
        return hand

    def _hire(self) -> Hand:
        ours, theirs = socket.socketpair()
        ours.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 256 * 1024)  # Any relay fits in one write.
        output, their_output = os.pipe()
        hand = Hand(next(self._tokens), ours.detach(), output, idle_since=time.monotonic())
        self._ask(keeper.SPAWN, hand.token, theirs.fileno(), their_output, output, self._bell_rope)
        theirs.close()
        os.close(their_output)
        for descriptor in (hand.channel, hand.output):
            os.set_blocking(descriptor, False)
            self._selector.register(descriptor, selectors.EVENT_READ, hand)
        self._hands[hand.token] = hand
        return hand

    def _ask(self, request: int, token: int, *descriptors: int) -> None:
        try:
            socket.send_fds(self._keeper, [keeper.REQUEST.pack(request, token)], descriptors)
        except ConnectionError:
            self._abandon()

    def _abandon(self) -> NoReturn:
        for pid in filter(None, (hand.pid for hand in self._hands.values())):
            with suppress(OSError):  # Only on Linux have the workers now become our children.
                os.killpg(pid, signal.SIGKILL)
        kill_all(lambda: descendants(psutil.Process()))
        raise KeeperDied

    def _read(self, descriptor: int) -> bytes:
        try:
            if data := os.read(descriptor, _READ):
                return data
        except BlockingIOError:
            return b""
        except OSError:
            pass
        self.unwatch(descriptor)  # Closed. The keeper will say what became of the worker.
        return b""

    def _read_output(self, hand: Hand) -> None:
        for _ in range(_MOST_READS):
            data = self._read(hand.output)
            if data and (task := hand.task):
                task.capture = task.capture or Capture(self._secrets)
                task.capture.feed(data)
            if len(data) < _READ:
                return

    def _read_messages(self, hand: Hand) -> bool:
        data = self._read(hand.channel)
        try:
            messages, hand.inbox = unframe(hand.inbox + data)
        except (EOFError, ValueError, TypeError):  # The job wrote to a descriptor that is not its own.
            self.unwatch(hand.channel)
            self._ask(keeper.KILL, hand.token)
            return False
        for message in messages:
            if message[0] == GAVE_UP:
                self._gave_up(hand)
            elif hand.task and message[0] == PROGRESS:
                hand.task.progress = message[1:]
            elif hand.task:
                self._got_result(hand, hand.task, *message[1:])
        return bool(data)

    def _got_result(self, hand: Hand, task: Task, result: Any, figures: Any, state: Any) -> None:
        task.had_new_worker = not hand.cpu
        task.result, (task.ended, task.seconds, hand.cpu) = Result._make(result), figures
        is_fit, has_printed, has_more = state
        if has_printed:
            self._read_output(hand)
        if has_printed or not is_fit:
            self._take_back(hand)
        if is_fit and not task.stopped:  # Else it is over only when the worker's whole tree is.
            self._finish(hand, task)
            if hand.relay:
                self._assign(hand, hand.relay.popleft(), task.ended)
            elif not has_more:
                self._rest(hand, task.ended)

    def _gave_up(self, hand: Hand) -> None:
        """The worker has left the rest of its relay, the task that we thought it was on included."""
        self._take_back(hand)
        if task := hand.task:
            if task.stopped:
                return
            self.waiting.appendleft(task)
            hand.task = None
            del self.busy[task]
        self._rest(hand, time.monotonic())

    def _assign(self, hand: Hand, task: Task, now: float) -> None:
        hand.task, self.busy[task], task.began = task, hand, max(now, task.order.not_before)

    def _take_back(self, hand: Hand) -> None:
        while hand.relay:
            self.waiting.appendleft(hand.relay.pop())

    def _rest(self, hand: Hand, now: float) -> None:
        hand.idle_since = now
        self._idle.append(hand)

    def _hear_keeper(self) -> None:
        try:
            data = self._keeper.recv(_READ)
        except OSError:
            data = b""
        if not data:
            self._abandon()
        self._reports += data
        whole = len(self._reports) - len(self._reports) % keeper.REPORT.size
        for token, pid, has_exited, *details in keeper.REPORT.iter_unpack(self._reports[:whole]):
            self._hands[token].pid = pid
            if has_exited:
                self._bury(self._hands.pop(token), *details)
        self._reports = self._reports[whole:]

    def _bury(self, hand: Hand, exit_code: int, cpu: float, peak: int, lapsed: bool) -> None:
        self._unmute()
        while self._read_messages(hand):
            pass
        self._take_back(hand)
        self._read_output(hand)
        for descriptor in (hand.channel, hand.output):
            self.unwatch(descriptor)
            os.close(descriptor)
        if hand in self._idle:
            self._idle.remove(hand)
        if task := hand.task:
            hand.died_in(task, exit_code, cpu, peak, lapsed)
            self._finish(hand, task)

    def _finish(self, hand: Hand, task: Task) -> None:
        hand.task = None
        del self.busy[task]
        self.finished.append(task)
