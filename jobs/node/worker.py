"""A worker process: it calls one command or check at a time, for as long as it stays clean."""

import faulthandler
import logging
import os
import select
import signal
import sys
import time
import traceback
from contextlib import suppress
from contextvars import copy_context
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from jobs import catalog
from jobs.catalog.queries import parse_query
from jobs.catalog.run import Run, current_run
from jobs.catalog.secrets import masked, secret_spellings
from jobs.conf import config
from jobs.domain.errors import RunFailed
from jobs.domain.results import LONGEST_ERROR, LONGEST_RETURN_TEXT, judge_return
from jobs.domain.spellings import did_you_mean, readable
from jobs.domain.states import Reason
from jobs.node import system
from jobs.node.hygiene import Hygiene
from jobs.node.lease import Lease
from jobs.node.wire import GAVE_UP, PROGRESS, RESULT, Order, frame, unframe

_KEEP_CONNECTION_SECONDS = 5
_RING_AHEAD = 3  # The node takes about this many quick runs to wake and read the earlier results.
_OWN_FILES = (__file__, str(Path(catalog.__file__).parent))
Verdict = tuple[str | None, int | None, str | None, str | None]


class Terminated(SystemExit):
    """Raised in a job by SIGTERM, so that its `finally` blocks run."""


class Descriptors(NamedTuple):
    channel: int
    output: int
    unread_output: int  # The node's end of that pipe, only to see whether anything is in it.
    bell: int


class Worker:
    def __init__(self, descriptors: Descriptors, lease: Lease) -> None:
        self._channel, self._bell, self._lease = descriptors.channel, descriptors.bell, lease
        self._pid = os.getpid()
        self._unread_output = select.poll()
        self._unread_output.register(descriptors.unread_output, select.POLLIN)
        self._secrets = secret_spellings()
        self._commands, self._checks = catalog.commands(), catalog.checks()
        os.setpgid(0, 0)
        system.adopt_orphans()
        system.follow_parent(signal.SIGKILL)
        self._is_terminated = False
        signal.signal(signal.SIGTERM, self._terminate)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        _capture_output(descriptors.output)
        self._hygiene = Hygiene()
        self._context = copy_context()

    def serve(self) -> None:
        while relay := self._next_relay():
            until, orders = relay
            must_ring = len(orders) > 1
            while orders:
                is_fit, has_printed = self._run(Order._make(orders.pop(0)), has_more=bool(orders))
                if not is_fit:
                    return
                # Output must be read before more is printed, and past `until` the node takes the rest back.
                if orders and (has_printed or time.monotonic() >= until):
                    self._send((GAVE_UP,))
                    orders.clear()
                if must_ring and len(orders) <= _RING_AHEAD:
                    must_ring = False
                    with suppress(BlockingIOError):  # Then it is ringing already.
                        os.write(self._bell, b"!")

    def _run(self, order: Order, *, has_more: bool) -> tuple[bool, bool]:
        """Call and report. Says whether the worker is fit for more, and whether there is unread output."""
        if (early := order.not_before - time.monotonic()) > 0:
            time.sleep(early)
        began = time.monotonic()
        # A context of its own, so that what the job activates, such as a time zone, ends with it.
        reason, value, text, error = self._context.copy().run(self._call, order)
        if os.getpid() != self._pid:
            return False, False  # The job forked, and its child came back here.
        ended = time.monotonic()
        cpu, memory, is_fit = self._hygiene.after_run()
        state = is_fit and not self._is_terminated, bool(self._unread_output.poll(0))
        text = text and self._clean(text, LONGEST_RETURN_TEXT)
        error = error and self._clean(error, LONGEST_ERROR)
        result = reason, value, text, error, round(cpu, 6), memory
        self._send((RESULT, result, (ended, ended - began, self._hygiene.cpu), (*state, has_more)))
        return state

    def _terminate(self, *_: Any) -> NoReturn:
        self._is_terminated = True
        raise Terminated(128 + signal.SIGTERM)

    def _next_relay(self) -> Any:
        if (
            self._hygiene.has_connection
            and not select.select([self._channel], [], [], _KEEP_CONNECTION_SECONDS)[0]
        ):
            self._hygiene.close_connections()
        data = b""
        while received := os.read(self._channel, 16384):
            messages, data = unframe(data + received)
            if messages:
                return messages[0]
        return None

    def _call(self, order: Order) -> Verdict:
        if self._lease.remaining <= 0:
            return (
                Reason.LOST.value,
                None,
                None,
                "The node lost touch with the database before this run began.",
            )
        try:
            due, params = datetime.fromtimestamp(order.due, UTC), parse_query(order.query)
            run = Run(
                order.job_id,
                order.run_id,
                due,
                order.attempt,
                order.store_id,
                order.member_id,
                params,
                self._progress,
            )
            current_run.set(run)
            if not order.is_check:
                return judge_return(self._commands[order.name].call(run, order.store_name))
            if order.name not in self._checks:
                raise RunFailed(f"There is no check {order.name}.{did_you_mean(order.name, self._checks)}")
            return None, int(self._checks[order.name].call(run)), None, None
        except RunFailed as failure:
            return Reason.ERROR.value, None, None, str(failure)
        except SystemExit as stop:
            if isinstance(stop, Terminated):
                where = _traceback(stop, self._secrets)
                return Reason.CRASHED.value, None, None, f"The worker got SIGTERM.\n\n{where}"
            if stop.code in (None, 0) and not order.is_check:
                return None, None, None, None
            code = stop.code if type(stop.code) is int and stop.code.bit_length() < 64 else None
            return Reason.ERROR.value, code, None, f"The command called sys.exit({stop.code!r})."
        except BaseException as error:
            return Reason.ERROR.value, None, None, _traceback(error, self._secrets)

    def _progress(self, fraction: float | None, message: str) -> None:
        if os.getpid() == self._pid:
            self._send((PROGRESS, fraction, self._clean(message, 500)))

    def _clean(self, text: str, limit: int) -> str:
        return readable(masked(text, self._secrets), limit)

    def _send(self, message: tuple[Any, ...]) -> None:
        data = frame(message)
        while data:
            data = data[os.write(self._channel, data) :]


def _traceback(error: BaseException, secrets: list[str]) -> str:
    """The message first, for lists that show one line; then the traceback from the job's own code on."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_OWN_FILES):
        frames = frames.tb_next
    summary = traceback.TracebackException(type(error), error, frames, compact=True)
    message = next((line for line in summary.format_exception_only() if not line.startswith(" ")), "")
    # Masked before it is cut, since half a secret would not be recognised.
    return f"{masked(message, secrets).strip()[:1000]}\n\n{''.join(summary.format())}"


def _capture_output(output: int) -> None:
    nothing = os.open(os.devnull, os.O_RDONLY)
    for source, standard in ((nothing, 0), (output, 1), (output, 2)):
        os.dup2(source, standard)
    os.close(nothing)
    os.close(output)
    root = logging.getLogger()
    root.setLevel(config().log_level)
    logs_to_output = any(
        getattr(handler, "stream", None) in (sys.stdout, sys.stderr) for handler in root.handlers
    )
    sys.stdout, sys.stderr = (
        open(standard, "w", buffering=1, encoding="utf-8", errors="backslashreplace", closefd=False)  # noqa: SIM115
        for standard in (1, 2)
    )
    sys.__stdout__, sys.__stderr__ = sys.stdout, sys.stderr  # type: ignore[misc]
    faulthandler.enable()
    if not logs_to_output:
        root.addHandler(logging.StreamHandler())
    logging.getLogger("httpx").setLevel(logging.WARNING)  # It logs URLs, with their credentials.
