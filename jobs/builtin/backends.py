"""A stored procedure's session in the server, which must never outlive its run."""

import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from jobs.api import Run, RunFailed
from jobs.builtin.routines import Call
from jobs.conf import config
from jobs.domain.credentials import credentials_in, masked

_LOOK_EVERY = 1.0
# Each side gives up on the other after half a minute without a sign of life. The URL may say otherwise.
_CLIENT = {"connect_timeout": 10, "keepalives_idle": 15, "keepalives_interval": 5, "keepalives_count": 3}
_SERVER = {
    "tcp_keepalives_idle": "15",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "3",
    "client_connection_check_interval": "500",
}
_SESSIONS = "FROM pg_stat_activity WHERE application_name = %s AND pid <> pg_backend_pid()"


class Backend:
    """`label` is the session's application_name, by which this and later attempts find it."""

    def __init__(self, database: str, label: str) -> None:
        self._database, self._label = database, label
        self._observer: psycopg.Connection[Any] | None = None

    def call(self, run: Run, name: str, arguments: list[str | None]) -> Any:
        with closing(self._connect(self._label)) as connection:
            try:
                self._end_others(connection, run)
                for setting in _SERVER.items():
                    # Servers before version 14, or on Windows, cannot watch for the client's death.
                    with suppress(psycopg.errors.UndefinedObject, psycopg.errors.InvalidParameterValue):
                        connection.execute("SELECT set_config(%s, %s, false)", setting)
                connection.add_notice_handler(_print_notice)
                return self._supervise(Call(connection, name, arguments), connection, run)
            except psycopg.Error as error:
                code = f" (SQLSTATE {error.sqlstate})" if error.sqlstate else ""
                if connection.broken:
                    raise RunFailed(
                        f"The connection to the database {self._database} was lost{code}: {error}"
                    ) from None
                raise RunFailed(f"{name} failed{code}: {error}") from None
            finally:
                if self._observer:
                    self._observer.close()

    def _supervise(self, call: Call, connection: psycopg.Connection[Any], run: Run) -> Any:
        # In a thread, so that this one is free to report on it and to hear a kill.
        with ThreadPoolExecutor(1) as thread:
            outcome: Future[Any] | None = None
            try:
                run.progress(None, call.statement)
                outcome = thread.submit(call.run)
                while not wait([outcome], _LOOK_EVERY).done:
                    self._report(run)
                return outcome.result()
            finally:
                if outcome is None or not outcome.done():
                    self._stop(connection, run)

    def _report(self, run: Run) -> None:
        with suppress(psycopg.Error, RunFailed):  # Only the call's own connection decides the outcome.
            sessions = self._observe().execute(
                f"SELECT query, wait_event_type, wait_event {_SESSIONS} AND state = 'active'", [self._label]
            )
            for statement, kind, event in sessions.fetchmany(1):
                run.progress(None, f"{statement} (waiting: {kind}, {event})" if event else statement)

    def _stop(self, connection: psycopg.Connection[Any], run: Run) -> None:
        with suppress(psycopg.Error):
            connection.cancel_safe(timeout=2)
        with suppress(psycopg.Error, RunFailed):  # A procedure can catch a cancel, but not this.
            self._end_others(self._observe(), run)

    def _end_others(self, connection: psycopg.Connection[Any], run: Run) -> None:
        while connection.execute(f"SELECT pg_terminate_backend(pid) {_SESSIONS}", [self._label]).fetchall():
            run.progress(None, "Waiting for the server to end this job's last statement")
            time.sleep(0.05)

    def _observe(self) -> psycopg.Connection[Any]:
        if self._observer is None or self._observer.closed:
            self._observer = self._connect("scheduler observer")
        return self._observer

    def _connect(self, label: str) -> psycopg.Connection[Any]:
        url = config().databases[self._database]
        try:
            options: dict[str, Any] = _CLIENT | conninfo_to_dict(url)
        except psycopg.Error:
            raise RunFailed(
                f"The URL of {self._database} in SCHEDULER_DATABASES is malformed. "
                "Check its options, and percent-encode its password."
            ) from None
        options |= {"application_name": label, "client_encoding": "utf8"}
        try:
            return psycopg.connect(autocommit=True, prepare_threshold=None, **options)
        except psycopg.Error as error:
            cause = masked(str(error), credentials_in(url))
            raise RunFailed(f"The database {self._database} cannot be reached: {cause}") from None


def _print_notice(notice: psycopg.errors.Diagnostic) -> None:
    lines = {
        notice.severity: notice.message_primary,
        "DETAIL": notice.message_detail,
        "HINT": notice.message_hint,
    }
    print("\n".join(f"{kind}: {text}" for kind, text in lines.items() if text is not None), flush=True)
