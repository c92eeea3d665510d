"""try and next, which need no database."""

import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any

from django.conf import settings
from django.core.management import CommandError

from jobs.catalog import Command, Run, commands
from jobs.catalog.queries import parse_query
from jobs.catalog.run import current_run
from jobs.catalog.secrets import masked, secret_spellings
from jobs.domain.errors import NotFound, RunFailed
from jobs.domain.results import Result, judge_return
from jobs.domain.schedules import Schedule
from jobs.domain.spellings import did_you_mean
from jobs.domain.states import Reason
from jobs.domain.zones import find_zone
from jobs.management.subcommands.arguments import Options, Subcommands, checked, count, query_from
from jobs.management.subcommands.terminal import Terminal, harmless, iso
from jobs.store.keywords import moment


def register(subcommands: Subcommands) -> None:
    parser = subcommands.add("try", try_command, database=False)
    parser.add_argument("command", help="the command's name")
    parser.add_argument("pairs", nargs="*", default=[], metavar="name=value", help="its parameters")
    parser = subcommands.add("next", next_times, database=False)
    parser.add_argument(
        "--cron", required=True, metavar="LINE", help="five fields, or a macro such as @daily"
    )
    parser.add_argument("--tz", "--timezone", metavar="ZONE", help="default: TIME_ZONE")
    parser.add_argument(
        "--after", type=checked(moment), metavar="ISO", help="default: now; with no offset, in --tz"
    )
    parser.add_argument("--count", type=count, default=5, metavar="N", help="default: 5")


def next_times(terminal: Terminal, options: Options) -> None:
    """Print a cron line's next times, in UTC."""
    zone, after = find_zone(options["tz"] or settings.TIME_ZONE), options["after"] or datetime.now(UTC)
    after = (after if after.tzinfo else after.replace(tzinfo=zone)).astimezone(UTC)
    schedule = Schedule(after - timedelta(seconds=1), zone, cron=options["cron"] or " ")
    schedule.validate()
    times = [iso(due) for due in islice(schedule.times_after(after), options["count"])]
    terminal.result(times, times)


def try_command(terminal: Terminal, options: Options) -> None:
    """Run a command here and now, with no node and no record."""
    name, secrets = options["command"], secret_spellings()
    if name not in commands():
        raise NotFound(f"There is no command {name}.{did_you_mean(name, commands())}")
    printed: list[str] = []

    def show(line: str) -> None:
        if terminal.wants_json:
            printed.append(masked(line, secrets))
        else:
            print(harmless(masked(line, secrets)), end="", file=original, flush=True)

    def on_progress(fraction: float | None, message: str) -> None:
        print(f"[{'…' if fraction is None else f'{fraction:.0%}'}] {message}".rstrip())

    run = Run(params=parse_query(query_from(options["pairs"])), on_progress=on_progress)
    began = time.monotonic()
    with os.fdopen(os.dup(1), "w", errors="backslashreplace") as original, _captured(show, secrets):
        result = _call(commands()[name], run)
    seconds = round(time.monotonic() - began, 3)
    text, error = (each and masked(each, secrets) for each in (result.text, result.error))
    value = text if result.value is None else result.value
    facts = {"reason": result.reason, "returned": value, "error": error, "seconds": seconds}
    terminal.result(facts | {"succeeded": not result.reason, "output": "".join(printed)}, [])
    if result.reason:
        raise CommandError(harmless(f"{name} failed. {error}"))
    if not terminal.wants_json:
        terminal.note(f"{name} succeeded in {seconds} s{'' if value is None else f', and returned {value}'}.")


def _call(command: Command, run: Run) -> Result:
    token = current_run.set(run)
    try:
        return Result(*judge_return(command.call(run)))
    except SystemExit as ending:
        return Result(Reason.ERROR, error=f"It exited with {ending.code!r}.") if ending.code else Result()
    except RunFailed as failure:
        return Result(Reason.ERROR, error=str(failure))
    except Exception:
        return Result(Reason.ERROR, error=f"\n{traceback.format_exc().rstrip()}")
    finally:
        current_run.reset(token)


@contextmanager
def _captured(show: Callable[[str], None], secrets: list[str]) -> Iterator[None]:
    """Pass what this process and its children print to `show`, in whole lines that split no secret."""
    reading, writing = os.pipe()
    openings = tuple({each[: at + 1] for each in secrets for at, letter in enumerate(each) if letter == "\n"})

    def relay() -> None:
        with os.fdopen(reading, errors="replace") as source:
            held = ""
            for line in source:
                held += line
                if not held.endswith(openings):
                    show(held)
                    held = ""
            show(held)

    thread = threading.Thread(target=relay, daemon=True)
    thread.start()
    streams: dict[int, Any] = {1: sys.stdout, 2: sys.stderr}
    saved = {number: os.dup(number) for number in streams}
    for number, stream in streams.items():
        stream.flush()
        os.dup2(writing, number)
    try:
        with (
            os.fdopen(writing, "w", 1, errors="backslashreplace") as pipe,
            redirect_stdout(pipe),
            redirect_stderr(pipe),
        ):
            yield
    finally:
        for number, stream in streams.items():
            stream.flush()
            os.dup2(saved[number], number)
            os.close(saved[number])
        thread.join(2)  # A child that was left running keeps the pipe open.
