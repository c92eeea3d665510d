"""StoredProcedure."""

import re
from collections.abc import Sequence
from hashlib import sha256
from typing import Any
from uuid import uuid4

from jobs.api import Run, command
from jobs.builtin.broadcasting import is_broadcast
from jobs.builtin.listed import bad, needs, require_listed
from jobs.conf import config
from jobs.reports.installation import installed_at

_IDENTIFIER = r'(?:[^\W\d][\w$]*|"(?:[^"\0]|"")+")'


def _validate(arguments: dict[str, Any]) -> None:
    require_listed("database", arguments["database"], "databases")
    if not re.fullmatch(rf"{_IDENTIFIER}(\.{_IDENTIFIER})?", arguments["name"].strip()):
        raise bad("name", "give only a name, such as close_day or sales.close_day. Arguments go in arg.")
    if any("\0" in each for each in arguments.get("arg", ())):
        raise bad("arg", "it holds a NUL character.")


@command(
    "StoredProcedure",
    disabled=needs("databases", "sales=postgres://user:password@host/database,..."),
    validate=_validate,
)
def stored_procedure(run: Run, database: str, name: str, arg: Sequence[str] = (), null: str = "") -> Any:
    """Call a PostgreSQL function or procedure, with each `arg` in turn. One that equals `null` is NULL."""
    from jobs.builtin.backends import Backend  # psycopg is large, and a node on SQLite may never need it.

    arguments = [None if null and each == null else each for each in arg]
    return Backend(database, session_label(run)).call(run, name.strip(), arguments)


def session_label(run: Run) -> str:
    """The same for every attempt of a job on any node, and different for another installation's job."""
    if not run.job_id or is_broadcast(run):  # These may run side by side, and are never retried.
        return f"scheduler job {run.job_id} ({uuid4().hex[:12]})"
    installation = f"{installed_at()} {config().url}"  # A restored copy differs in its URL.
    return f"scheduler job {run.job_id} ({sha256(installation.encode()).hexdigest()[:12]})"
