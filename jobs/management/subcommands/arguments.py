"""Declaring subcommands, and reading the arguments that several share."""

import getpass
import os
from argparse import ArgumentParser, ArgumentTypeError
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.core.management import CommandParser

from jobs.catalog.queries import build_query
from jobs.domain.access import Actor
from jobs.domain.errors import Invalid, NotFound, Refused
from jobs.domain.spellings import parse_seconds
from jobs.management.subcommands.terminal import Terminal
from jobs.models import Job
from jobs.store.keywords import row_id, text, whole_number

Options = dict[str, Any]
JOB_HELP = "a job's id or name"
_FLAG_OF = {"timezone": "--tz", "command": "", "params": ""}


class _Parser(CommandParser):
    def parse_known_args(self, *arguments: Any, **keywords: Any) -> Any:
        """Take name=value after an option too, which argparse would leave over."""
        options, rest = super().parse_known_args(*arguments, **keywords)
        if hasattr(options, "pairs") and not any(each.startswith("-") for each in rest):
            options.pairs, rest = [*options.pairs, *rest], []
        return options, rest


class Subcommands:
    def __init__(self, parser: ArgumentParser) -> None:
        self._parsers = parser.add_subparsers(
            title="subcommands", metavar="SUBCOMMAND", required=True, parser_class=_Parser
        )

    def add(
        self, name: str, run: Callable[[Terminal, Options], None], *, database: bool = True
    ) -> ArgumentParser:
        """`run`'s docstring is the help: its first line in the list, and all of it under --help."""
        description = run.__doc__ or ""
        parser = self._parsers.add_parser(name, help=description.partition("\n")[0], description=description)
        parser.add_argument("--json", action="store_true", help="print JSON")
        parser.set_defaults(run=run, needs_database=database, explain=_explain)
        return parser


def _explain(invalid: Invalid) -> str:
    """The errors, each under the option that the user typed."""
    lines = []
    for keyword, message in invalid.errors.items():
        flag = _FLAG_OF.get(keyword.partition(".")[0], f"--{keyword.replace('_', '-')}")
        lines.append(f"{flag}: {message}" if flag else message)
    return "\n".join(lines)


def operator() -> Actor:
    """Whoever can run manage.py has the database, and so is a site administrator."""
    try:
        return Actor(os.environ.get("SUDO_USER") or getpass.getuser(), "command line")
    except (KeyError, OSError):  # A container's user may have no name.
        return Actor(f"uid {os.getuid()}", "command line")


def find_job(reference: str) -> Job:
    for field, read in (("id", row_id), ("name", text(200))):
        with suppress(ValueError, Job.DoesNotExist):
            if (value := read(reference)) is not None:
                return Job.objects.get(**{field: value})
    raise NotFound(f"There is no job {reference!r:.200}. See: manage.py jobs list")


def query_from(pairs: Iterable[str]) -> str:
    params = defaultdict(list)
    for pair in pairs:
        name, has_value, value = pair.partition("=")
        if not name or not has_value:
            raise Refused(f"Give parameters as name=value, not {pair!r:.100}.")
        params[name].append(value)
    try:
        return build_query(params)
    except UnicodeError:
        raise Refused("A parameter is not valid UTF-8.") from None


def time_or_delay(value: str) -> str | timedelta:
    """`15m` counts from now. Anything else is left for the store to read as a time."""
    with suppress(ValueError):
        if value == "now" or value[-1:].isalpha():
            return timedelta(seconds=0 if value == "now" else parse_seconds(value.removeprefix("+")))
    return value


def checked(read: Callable[[str], Any]) -> Callable[[str], Any]:
    """A reader as an argparse type that keeps its message."""

    def convert(value: str) -> Any:
        try:
            return read(value)
        except ValueError as error:
            raise ArgumentTypeError(str(error)) from None

    return convert


count = checked(whole_number(0, 1_000_000))
