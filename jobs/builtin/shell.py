"""Shell."""

import os
import signal
import subprocess
from collections.abc import Sequence
from typing import Any

from django.conf import settings

from jobs.api import Run, RunFailed, Secret, command
from jobs.builtin.listed import bad, needs
from jobs.conf import PREFIX, config

# With our DJANGO_SETTINGS_MODULE, another project's manage.py would load our settings.
_OWN_VARIABLES = ("DATABASE_URL", "SECRET_KEY", "EMAIL_URL", "DJANGO_SETTINGS_MODULE")
_OWN_PREFIXES = (PREFIX, "PG")


def _validate(arguments: dict[str, Any]) -> None:
    if not arguments["command"].strip():
        raise bad("command", "it is empty.")
    for position, entry in enumerate(arguments.get("env", ()), 1):
        name, has_value, _ = entry.partition("=")
        if not name or not has_value:
            raise bad("env", f"entry {position} must look like NAME=value.")
    for name, value in arguments.items():
        if name != "stdin" and "\0" in "".join(value):
            raise bad(name, "it holds a NUL character.")


@command("Shell", disabled=needs("allow_shell", "true"), validate=_validate)
def shell_command(
    run: Run,
    command: str,
    arg: Sequence[str] = (),
    env: Sequence[str] = (),
    secret: Sequence[Secret] = (),
    stdin: str = "",
    cwd: str = "",
    shell: str = "/bin/sh",
) -> int:
    """Run a command line. It gets each `arg` as $1, $2 and on, each `env` (NAME=value) and `secret`."""
    names = run.params.get("secret") or []
    environment = _inherited() | dict(entry.split("=", 1) for entry in env)
    environment |= zip([names] if isinstance(names, str) else names, secret, strict=True)
    shell = shell or "/bin/sh"
    try:
        process = subprocess.Popen(
            [shell, "-c", command, shell, *arg],
            stdin=subprocess.PIPE,
            env=environment,
            cwd=os.path.expanduser(cwd) or None,  # noqa: PTH111
        )
    except OSError as error:
        raise RunFailed(f"The shell cannot start: {error.strerror}: {error.filename}") from None
    with process:  # Unlike subprocess.run, this leaves a killed job's shell its time to clean up.
        process.communicate(stdin.encode())
    if (status := process.returncode) < 0:
        raise RunFailed(f"The command was ended by signal {-status} ({signal.strsignal(-status)}).")
    if status:
        raise RunFailed(f"The command exited with status {status}.")
    return status


def _inherited() -> dict[str, str]:
    """The node's environment without its credentials, whatever a host project calls them."""
    withheld = {*_OWN_VARIABLES, *(name for name, _ in config().secrets)}
    passwords = (database.get("PASSWORD") for database in settings.DATABASES.values())
    credentials = list(filter(None, (settings.SECRET_KEY, settings.EMAIL_HOST_PASSWORD, *passwords)))
    return {
        name: value
        for name, value in os.environ.items()
        if name not in withheld
        and not name.startswith(_OWN_PREFIXES)
        and not any(value == each or f":{each}@" in value for each in credentials)
    }
