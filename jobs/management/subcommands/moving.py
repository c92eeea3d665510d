"""export, apply and import."""

import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jobs.domain.errors import Refused
from jobs.domain.spellings import count_of
from jobs.management.subcommands.arguments import Options, Subcommands, operator
from jobs.management.subcommands.terminal import Terminal, shown, table
from jobs.transfer import arrivals
from jobs.transfer.applying import apply_file
from jobs.transfer.differences import Difference
from jobs.transfer.exporting import export_jobs
from jobs.transfer.files import read_bytes
from jobs.transfer.importing import import_django_q, import_file
from jobs.transfer.outcomes import Report

_MOST_ROWS = 200
_DRY_RUN = "show what would happen, and change nothing"


def register(subcommands: Subcommands) -> None:
    parser = subcommands.add("export", export)
    parser.add_argument("--set", help="only the jobs that this named set made")

    parser = subcommands.add("apply", apply)
    parser.add_argument("file", help="a TOML file, or - for standard input")
    parser.add_argument("--dry-run", action="store_true", help=_DRY_RUN)
    parser.add_argument(
        "--prune", action="store_true", help="delete jobs that this set made and the file lacks"
    )
    parser.add_argument("--set", help="the set's name, in place of the file's")
    parser.add_argument(
        "--lenient", action="store_true", help="only warn of a command that is not written yet"
    )

    parser = subcommands.add("import", move_in)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("file", nargs="?", help="a SCHCONFIG export or a crontab, or - for standard input")
    source.add_argument("--django-q", action="store_true", help="this database's django-q2 schedules")
    parser.add_argument("--dry-run", action="store_true", help=_DRY_RUN)
    parser.add_argument(
        "--activate", action="store_true", help="let the jobs run; by default they arrive paused"
    )
    parser.add_argument("--host", help="pin the jobs to this host name; a crontab needs it")
    parser.add_argument(
        "--tz", "--timezone", dest="timezone", metavar="ZONE", help="of its times (default: TIME_ZONE)"
    )
    parser.add_argument("--format", choices=arrivals.FORMATS, help="default: tell from the text")
    parser.add_argument("--date-order", choices=arrivals.DATE_ORDERS, help="for dates such as 01/02/2027")
    parser.add_argument("--encoding", help="default: UTF-8, UTF-16 or Windows-1252")


def export(terminal: Terminal, options: Options) -> None:
    """Print jobs as TOML, for apply."""
    text = "\n".join(export_jobs(options["set"], terminal.progress))
    terminal.result(tomllib.loads(text) if options["json"] else None, text.removesuffix("\n") or "# No jobs.")


def apply(terminal: Terminal, options: Options) -> None:
    """Add and change jobs to agree with a TOML file, all or nothing."""
    switches = {name: options[name] for name in ("prune", "lenient", "dry_run")}
    difference = apply_file(
        _read(options["file"]), operator(), job_set=options["set"], progress=terminal.progress, **switches
    )
    changes = [change._asdict() for change in difference.changes] if options["json"] else []
    terminal.warn(difference.warnings)
    terminal.result(
        vars(difference) | {"changes": changes, "dry_run": options["dry_run"]},
        _difference_lines(difference, options["dry_run"]),
    )


def move_in(terminal: Terminal, options: Options) -> None:
    """Import a WCS SCHCONFIG export, a crontab or django-q2's schedules, all or nothing."""
    names = ("activate", "host", "timezone", "format", "date_order", "encoding")
    given = arrivals.Options(**{name: options[name] for name in names})
    how = {"dry_run": options["dry_run"], "progress": terminal.progress}
    if options["django_q"]:
        report = import_django_q(given, operator(), **how)
    else:
        report = import_file(_read(options["file"]), given, operator(), **how)
    terminal.warn(report.warnings)
    terminal.result(
        _report_data(report, options) if options["json"] else None, _report_lines(report, options)
    )


def _read(name: str) -> bytes:
    if name == "-":
        return read_bytes(sys.stdin.buffer)
    try:
        with Path(name).open("rb") as file:
            return read_bytes(file)
    except OSError as error:
        raise Refused(f"Cannot read {name}: {error.strerror}.") from None


def _difference_lines(difference: Difference, dry_run: bool) -> Iterator[str]:
    for change in difference.changes:
        yield "\n".join(change.lines())
    for name in difference.kept:
        yield f"? job {shown(name)} is no longer in the file; --prune deletes it"
    added, changed, deleted = map(difference.count, ("add", "change", "delete"))
    counts = f"{added:,} added, {changed:,} changed, {deleted:,} deleted, {difference.unchanged:,} unchanged"
    yield f"{counts}.{' This was a dry run: nothing was saved.' if dry_run else ''}"


def _report_data(report: Report, options: Options) -> dict[str, object]:
    ids: list[Any] = [*report.ids] or [None] * len(report.added)
    return {
        "source": report.source,
        "dry_run": options["dry_run"],
        "added": [
            {"id": job_id, "place": arrival.place, "paused": definition.paused, **arrival.keywords}
            for job_id, (arrival, definition) in zip(ids, report.added, strict=True)
        ],
        "imported_before": [arrival.place for arrival in report.known],
        "left_out": [
            {"place": each.place, "job": each.label, "why": each.left_out} for each in report.left_out
        ],
        "warnings": report.warnings,
    }


def _report_lines(report: Report, options: Options) -> Iterator[str]:
    yield from table(("FROM", "ID", "JOB", "SCHEDULE", "FIRST RUN", "OUTCOME"), report.rows(_MOST_ROWS))
    if report.longest_list > _MOST_ROWS:
        yield f"These are the first {_MOST_ROWS} of each outcome; --json lists all."
    verb = "Would import" if options["dry_run"] else "Imported"
    yield (
        f"{verb} {count_of(len(report.added), 'job')} from this "
        f"{report.source}; {len(report.known):,} imported before, {len(report.left_out):,} left out."
    )
    if report.ids and not options["activate"]:
        yield "They are paused. Start each with: manage.py jobs resume ID"
