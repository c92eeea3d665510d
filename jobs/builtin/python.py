"""PythonCall and ManagementCommand."""

import json
import pkgutil
from collections.abc import Sequence
from typing import Any

from django.core.management import CommandError, call_command

from jobs.api import Run, RunFailed, command
from jobs.builtin.listed import bad, needs, require_listed
from jobs.conf import config


@command(
    "ManagementCommand",
    disabled=needs("management_commands", "clearsessions,..."),
    validate=lambda arguments: require_listed("name", arguments["name"], "management_commands"),
)
def management_command(run: Run, name: str, arg: Sequence[str] = ()) -> None:
    """Run a Django management command. Each `arg` is one word of its command line."""
    try:
        call_command(name, *arg)
    except CommandError as error:
        raise RunFailed(f"{name}: {error}") from None


def _is_listed(path: str) -> bool:
    return any(f"{path}.".startswith(f"{prefix.rstrip('.*')}.") for prefix in config().call_prefixes)


def _from_json(parameter: str, text: str, kind: type, example: str) -> Any:
    try:
        value = json.loads(text) if text.strip() else kind()
    except (ValueError, RecursionError) as error:
        raise bad(parameter, f"give JSON such as {example} ({error}).") from None
    if not isinstance(value, kind):
        raise bad(parameter, f"give JSON such as {example}.")
    return value


def _read_call(function: str, args: str = "", kwargs: str = "") -> tuple[list[Any], dict[str, Any]]:
    parts = function.split(".")
    if len(parts) < 2 or not all(part.isidentifier() for part in parts):
        raise bad("function", "give a dotted path such as shop.tasks.send_digest.")
    if not _is_listed(function):
        listed = ", ".join(config().call_prefixes)
        raise bad("function", f"it is not under any of SCHEDULER_CALL_PREFIXES ({listed}).")
    if function not in config().call_prefixes and any(part.startswith("_") for part in parts):
        raise bad("function", "a private name must itself be listed in SCHEDULER_CALL_PREFIXES.")
    return _from_json("args", args, list, '[1, "two"]'), _from_json("kwargs", kwargs, dict, '{"full": true}')


@command(
    "PythonCall",
    disabled=needs("call_prefixes", "shop.tasks,..."),
    validate=lambda arguments: _read_call(**arguments),
)
def python_call(run: Run, function: str, args: str = "", kwargs: str = "") -> Any:
    """Call a function by its dotted path. `args` is a JSON list, and `kwargs` a JSON object."""
    positional, named = _read_call(function, args, kwargs)
    try:
        target = pkgutil.resolve_name(function)
    except (ImportError, AttributeError) as error:
        raise RunFailed(f"{function} cannot be imported: {error}") from error
    if not callable(target):
        raise RunFailed(f"{function} is not a function.")
    # A listed module's own imports, such as shop.tasks.os.system, are not listed.
    origin = f"{getattr(target, '__module__', None)}.{getattr(target, '__qualname__', '')}"
    if function not in config().call_prefixes and not _is_listed(origin):
        raise RunFailed(f"{function} is {origin}, which is not under any of SCHEDULER_CALL_PREFIXES.")
    return target(*positional, **named)
