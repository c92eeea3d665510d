"""A throwaway PostgreSQL server for tests and benchmarks. It imports nothing from Django."""

import os
import pwd
import re
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, Self

import psycopg
from psycopg import sql

# Debian and Homebrew keep the server's programs off PATH.
_INSTALL_PATTERNS = (
    "usr/lib/postgresql/*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
)


def find_binaries() -> Path | None:
    """The folder that holds the server's programs, or None where only a client or nothing is installed."""
    for folder in _candidate_folders():
        if all((folder / program).is_file() for program in ("initdb", "pg_ctl", "postgres")):
            return folder
    return None


def _candidate_folders() -> Iterator[Path]:
    if initdb := shutil.which("initdb"):
        yield Path(initdb).resolve().parent
    if pg_config := shutil.which("pg_config"):
        answer = subprocess.run([pg_config, "--bindir"], capture_output=True, text=True, check=False)
        if answer.returncode == 0:
            yield Path(answer.stdout.strip())
    for pattern in _INSTALL_PATTERNS:
        yield from sorted(Path("/").glob(pattern), key=_version, reverse=True)


def _version(folder: Path) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", folder.parent.name)]


def free_port() -> int:
    """A loopback port that nothing listens on at this moment."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _stand_in_for_root() -> pwd.struct_passwd | None:
    """PostgreSQL refuses to run as root, so root borrows another account."""
    if os.geteuid() != 0:
        return None
    try:
        return pwd.getpwnam("postgres")
    except KeyError:
        return pwd.getpwnam("nobody")


class Postgres:
    """A server in a temporary folder, running inside `with` and deleted afterwards.

    `stop()` and `start()` keep the data and the port, so a test can stage an outage.
    """

    def __init__(self, durable: bool = True) -> None:
        binaries = find_binaries()
        if binaries is None:
            raise RuntimeError("PostgreSQL's server programs were not found. Install PostgreSQL 14 or later.")
        self.durable = durable
        self.port = free_port()
        self._binaries = binaries
        self._account = _stand_in_for_root()
        self._folder: Path | None = None

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop("immediate")
        if self._folder is not None:
            shutil.rmtree(self._folder, ignore_errors=True)
            self._folder = None

    @property
    def pid(self) -> int | None:
        """The server's main process, or None while it is stopped."""
        if self._folder is None or not (pid_file := self._folder / "data" / "postmaster.pid").exists():
            return None
        return int(pid_file.read_text().split()[0])

    def url(self, database: str = "postgres") -> str:
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def start(self) -> None:
        """Return once the server accepts connections."""
        if self._folder is None:
            self._initialise()
        self._run("pg_ctl", "start", "--wait", "--pgdata=data", "--log=server.log")

    def stop(self, mode: Literal["fast", "immediate"] = "fast") -> None:
        """`immediate` skips the shutdown checkpoint, as a crash does."""
        if self.pid is not None:
            self._run("pg_ctl", "stop", "--wait", "--pgdata=data", f"--mode={mode}")

    def create_database(self, name: str, template: str | None = None) -> str:
        self._execute("CREATE DATABASE {} TEMPLATE {}", name, template or "template1")
        return self.url(name)

    def drop_database(self, name: str) -> None:
        self._execute("DROP DATABASE IF EXISTS {} WITH (FORCE)", name)

    def _execute(self, statement: str, *names: str) -> None:
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(sql.SQL(statement).format(*map(sql.Identifier, names)))

    def _initialise(self) -> None:
        # Root's own temporary folder may be closed to the borrowed account.
        self._folder = Path(tempfile.mkdtemp(prefix="postgres-", dir="/tmp" if self._account else None))
        if self._account:
            os.chown(self._folder, self._account.pw_uid, self._account.pw_gid)
        options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"]
        self._run("initdb", "--pgdata=data", *options)
        settings = [
            f"port = {self.port}",
            "listen_addresses = '127.0.0.1'",
            "unix_socket_directories = ''",
            "max_connections = 300",
        ]
        if not self.durable:
            settings += ["fsync = off", "full_page_writes = off"]
        with (self._folder / "data" / "postgresql.conf").open("a") as configuration:
            configuration.write("\n".join([*settings, ""]))

    def _run(self, program: str, *arguments: str) -> None:
        assert self._folder is not None
        result = subprocess.run(
            [self._binaries / program, *arguments],
            cwd=self._folder,
            env={**os.environ, "LC_ALL": "C"},  # On macOS the server will not start without a locale.
            user=self._account.pw_uid if self._account else None,
            group=self._account.pw_gid if self._account else None,
            extra_groups=[] if self._account else None,
            capture_output=True,
            text=True,
            check=False,
        )
        if result.returncode != 0:
            log = self._folder / "server.log"
            log_end = log.read_text(errors="replace")[-2000:] if log.exists() else ""
            raise RuntimeError(f"{program} failed:\n{result.stdout}{result.stderr}{log_end}")
