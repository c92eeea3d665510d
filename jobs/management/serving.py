"""The processes behind `manage.py serve`: gunicorn, and its nodes."""

import errno
import os
import signal
import socket
import subprocess
import sys
import time
from typing import Any

from jobs.domain.errors import Refused
from jobs.node.system import follow_parent

_HAS_STARTED_AFTER = 10
_REST_BETWEEN_STARTS = 2


def listen_on(bind: str) -> tuple[socket.socket, str]:
    """Open the console's port here, so that a failure is one clear line. Returns it with its local URL."""
    host, _, port = bind.rpartition(":")
    if not (port.isdecimal() and int(port) < 65536):
        raise Refused(f"--bind takes HOST:PORT, such as 127.0.0.1:8000, not {bind!r}.")
    address = host.strip("[]") or "127.0.0.1"
    try:
        listener = socket.create_server(
            (address, int(port)), family=socket.AF_INET6 if ":" in address else socket.AF_INET
        )
    except OSError as error:
        cause = (
            "the port is in use"
            if error.errno == errno.EADDRINUSE
            else str(error.strerror).partition(" (")[0]
        )
        raise Refused(f"Cannot listen on {bind}: {cause}. Choose another address with --bind.") from None
    shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(address, host or address)
    return listener, f"http://{shown}:{listener.getsockname()[1]}"


class Supervisor:
    def __init__(self, listener: socket.socket, nodes: int) -> None:
        self._stop_requests = 0
        self._children: dict[subprocess.Popen[bytes], float] = {}
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self._pass_on)
        self._console = self._start(
            "gunicorn",
            "django.core.wsgi:get_wsgi_application()",
            *("--bind", f"fd://{listener.fileno()}", "--workers", "2", "--threads", "4", "--preload"),
            *(
                "--log-level",
                "warning",
                "--graceful-timeout",
                "3",
                "--forwarded-allow-ips",
                "",
                "--no-control-socket",
            ),
            pass_fds=[listener.fileno()],
        )
        listener.close()
        for _ in range(nodes):
            self._start_node()

    def run(self, url: str) -> None:
        """Until everything has stopped. A node that dies is started again, unless it never got going."""
        print(
            f"The console is {'at' if len(self._children) > 1 else 'ready at'} {url}/ (Ctrl-C stops it).",
            flush=True,
        )
        failure, has_got_going, restarts = None, False, []
        while self._children:
            time.sleep(0.1)
            now = time.monotonic()
            for child in [child for child in self._children if child.poll() is not None]:
                is_young = now - self._children.pop(child) < _HAS_STARTED_AFTER and child.returncode > 0
                if self._stop_requests:
                    continue
                if child is self._console or (is_young and not has_got_going):
                    name = "console" if child is self._console else "node"
                    failure = f"The {name} stopped; the cause is above."
                    self._pass_on()
                else:  # From now on a node that cannot start is waiting for its database.
                    has_got_going = True
                    restarts.append(now + _REST_BETWEEN_STARTS * is_young)
            for moment in [moment for moment in restarts if moment <= now and not self._stop_requests]:
                restarts.remove(moment)
                self._start_node()
        if failure:
            raise Refused(failure)

    def _start_node(self) -> None:
        self._start("scheduler_admin", "runscheduler")

    def _start(self, module: str, *arguments: str, **options: Any) -> "subprocess.Popen[bytes]":
        path = os.pathsep.join(filter(None, (sys.path[0], os.environ.get("PYTHONPATH"))))
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", module, *arguments],
            env=os.environ | {"PYTHONPATH": path},
            stdin=subprocess.DEVNULL,
            start_new_session=True,  # Or Ctrl-C would reach it twice, and a second signal ends running jobs.
            preexec_fn=lambda: follow_parent(signal.SIGTERM),
            **options,
        )
        self._children[child] = time.monotonic()
        if self._stop_requests:
            child.terminate()
        return child

    def _pass_on(self, *_: object) -> None:
        self._stop_requests += 1
        for child in self._children:
            child.terminate()
