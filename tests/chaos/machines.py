"""A node that is started again whenever it dies, with its own way to the database."""

import time

from tests.support.proxy import Proxy


class Machine:
    def __init__(self, name, cluster, server):
        self.name, self.proxy = name, Proxy(server.port)
        self.process = None
        self.is_busy = False  # A fault is under way.
        self.may_exit = ()  # The exit statuses that a fault accounts for.
        self.down_until = 0.0
        self.surprises = []
        self._cluster, self._url = cluster, server.url().replace(str(server.port), str(self.proxy.port))

    @property
    def is_ready(self):
        running = self.process and self.process.popen.poll() is None
        return running and not (self.is_busy or self.may_exit) and "is ready" in self.process.output

    def keep_running(self):
        if self.process and (status := self.process.popen.poll()) is not None:
            said = self.process.output
            had_no_database = "is ready" not in said and "database" in said
            if status not in self.may_exit and not had_no_database:
                self.surprises.append(f"{self.name} exited with {status}: {said[-300:]}")
            self.process = None
        if not (self.process or self.is_busy) and time.monotonic() > self.down_until:
            self.may_exit = ()
            self.process = self._cluster.spawn(
                "runscheduler", "--clone", self.name, DATABASE_URL=self._url, PGAPPNAME=self.name
            )
