"""Hands out trials on one PostgreSQL server."""

import itertools
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks import processes
from benchmarks.contenders import Contender
from benchmarks.trial import SQLITE_PREFIX, Trial
from tests.support.postgres import Postgres

Filler = Callable[[Trial], None]


class Bench:
    def __init__(self, server: Postgres) -> None:
        self.server = server
        self._templates: dict[tuple[str, Filler | None], str] = {}
        self._names = (f"benchmark_{number}" for number in itertools.count())

    @contextmanager
    def trial(self, contender: Contender, fill: Filler | None = None) -> Iterator[Trial]:
        """A fresh database with the contender's tables. What `fill` adds is made once, then copied."""
        if contender.on_sqlite:
            with _open(contender, None) as trial:
                _prepare(trial, fill)
                yield trial
            return
        name = next(self._names)
        url = self.server.create_database(name, self._template(contender, fill))
        try:
            with _open(contender, url) as trial:
                yield trial
        finally:
            self.server.drop_database(name)

    def database_cpu_seconds(self) -> float:
        assert self.server.pid is not None
        return processes.cpu_seconds(self.server.pid)

    def _template(self, contender: Contender, fill: Filler | None) -> str:
        key = (contender.name, fill)
        if key not in self._templates:
            name = next(self._names)
            with _open(contender, self.server.create_database(name)) as trial:
                _prepare(trial, fill)
                # Autovacuum would otherwise work on this database during other trials.
                if fill:
                    trial.execute("VACUUM ANALYZE")
            self._templates[key] = name
        return self._templates[key]


@contextmanager
def _open(contender: Contender, url: str | None) -> Iterator[Trial]:
    with tempfile.TemporaryDirectory(prefix="benchmark-") as folder:
        url = url or f"{SQLITE_PREFIX}{folder}/scheduler.sqlite3"
        with closing(Trial(contender, url, Path(folder))) as trial:
            yield trial


def _prepare(trial: Trial, fill: Filler | None) -> None:
    trial.act("install")
    if fill:
        fill(trial)
