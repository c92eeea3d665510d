"""Choosing a clone id, and getting it back straight after a crash."""

import fcntl
import itertools
import json
import os
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from typing import IO

import psutil
from django.conf import settings
from django.db import connection

from jobs import __version__, catalog
from jobs.conf import config
from jobs.domain.errors import Refused
from jobs.models import Node
from jobs.node.insisting import insist
from jobs.node.trees import is_alive, kill_all, marked
from jobs.reports.clock import database_now
from jobs.store import nodes, recovery

_KEEPER_WAIT_SECONDS = 10


@dataclass
class Identity:
    host: str
    wanted_clone: str | None
    pools: dict[str, int] | None
    keeper_pid: int = 0
    mark: str = field(default_factory=partial(secrets.token_hex, 8))
    _lock: IO[str] | None = None

    def join(self) -> Node:
        """Become a new node under the wanted clone id, or the lowest one that no live node has."""
        candidates = (
            [self.wanted_clone] if self.wanted_clone else (f"{self.host}-{n}" for n in itertools.count(1))
        )
        for clone_id in candidates:
            if self._lock:
                self._lock.close()
            self._lock = _try_lock(clone_id)
            if self._lock and (node := insist(partial(self._join_as, clone_id, self._lock))):
                return node
        raise Refused(
            f"A live node has the clone id {self.wanted_clone}. Stop it first, or choose another --clone."
        )

    def _join_as(self, clone_id: str, lock: IO[str]) -> Node | None:
        inode = os.fstat(lock.fileno()).st_ino  # A copy of the file, on another machine, proves nothing.
        before = {}
        lock.seek(0)
        with suppress(ValueError):
            before = json.load(lock)
        if holder := Node.objects.filter(clone_id=clone_id, ended=None).first():
            if (before.get("token"), before.get("inode")) == (holder.token, inode):
                self._outlive(*before["keeper"])
                recovery.declare_lost(holder.id, "its process died, and it has been restarted")
            elif holder in recovery.silent_nodes(database_now()) and recovery.has_been_up_for(holder.lease):
                recovery.declare_lost(holder.id, "its heartbeats stopped", only_if_silent=True)
            else:
                return None
        token = secrets.token_hex(16)
        lock.seek(0)
        lock.truncate()
        keeper = self.keeper_pid, psutil.Process(self.keeper_pid).create_time(), self.mark
        json.dump({"token": token, "inode": inode, "keeper": keeper}, lock)
        lock.flush()
        os.fsync(lock.fileno())
        return nodes.join(
            clone_id=clone_id,
            token=token,
            host=self.host,
            pid=os.getpid(),
            release=__version__,
            commands=sorted(catalog.commands()),
            pools=self.pools,
            key_digest=sha256(f"node {settings.SECRET_KEY}".encode()).hexdigest()[:16],
            lease=config().lease_seconds,
        )

    def _outlive(self, keeper_pid: int, created: float, mark: str) -> None:
        """The dead node's jobs must be gone before they are retried."""
        if mark == self.mark:  # Our own attempt to join, whose answer was lost.
            return
        with suppress(psutil.Error):
            keeper = psutil.Process(keeper_pid)
            deadline = time.monotonic() + _KEEPER_WAIT_SECONDS
            if keeper_pid != self.keeper_pid and abs(keeper.create_time() - created) < 2:
                while is_alive(keeper) and time.monotonic() < deadline:
                    time.sleep(0.02)
        kill_all(partial(marked, mark))


def _try_lock(clone_id: str) -> IO[str] | None:
    database = [connection.settings_dict[name] for name in ("HOST", "PORT", "NAME")]
    folder = config().make_data_dir() / "nodes"
    folder.mkdir(mode=0o700, exist_ok=True)
    path = folder / f"{sha256(f'{database}{clone_id}'.encode()).hexdigest()[:20]}.lock"
    path.touch(mode=0o600)
    lock = path.open("r+")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        return None
    return lock
