"""add and change."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction
from typing import Any

from jobs.catalog.queries import build_query, parse_query
from jobs.domain.errors import Refused
from jobs.domain.states import ACTIVE_STATUSES
from jobs.management.subcommands.arguments import (
    JOB_HELP,
    Options,
    Subcommands,
    find_job,
    operator,
    query_from,
    time_or_delay,
)
from jobs.management.subcommands.terminal import Terminal, shown
from jobs.models import NextRun
from jobs.reports.broadcast_grid import all_broadcasts
from jobs.reports.clock import database_now
from jobs.reports.cluster import Cluster
from jobs.store.defining import change_job, create_job, keywords_of
from jobs.store.keywords import KEYWORDS

# group: {keyword: (what its value is, or None for a switch; help)}
_OPTIONS: dict[str, dict[str, tuple[str | None, str]]] = {
    "what it is": {
        "name": ("NAME", "a unique name, which the other subcommands take in place of the id"),
        "title": ("TEXT", "shown in lists, and the subject of its mail"),
        "description": ("TEXT", "notes"),
        "store": ("STORE", "a store's name or id (default: the site)"),
        "member": ("USER", "its owner"),
    },
    "when it runs (default: once, now)": {
        "start": ("TIME", "2027-03-01T02:00, or a delay such as 10m"),
        "end": ("TIME", "nothing falls due after this"),
        "interval": ("DURATION", "seconds, or 15m, 2h, 1d"),
        "cron": ("LINE", "five fields, or a macro such as @daily"),
        "timezone": ("ZONE", "of the cron line and the times (default: TIME_ZONE)"),
        "calendar": ("NAME", "a calendar of excluded times"),
        "policy": ("POLICY", "for missed times: once, all or skip"),
        "after": ("JOB", "run after this job; may be repeated"),
        "when": ("OUTCOME", "with --after: success or failure"),
        "check": ("CHECK", "decides whether a due job needs to run"),
        "paused": (None, "start no run"),
    },
    "where it runs": {
        "pool": ("POOL", "the pool of slots; broadcast runs it once on every node, now"),
        "host": ("HOST", "only on nodes of this host name"),
        "priority": ("N", "1 to 10; higher goes first"),
        "group": ("GROUP", "never at the same time as another job of this group"),
        "every_node": (None, "on every node, each time it is due"),
    },
    "when it fails": {
        "timeout": ("DURATION", "stop a run after this long"),
        "retries": ("N", "attempts after the first"),
        "retry_delay": ("DURATION", "the wait before a retry"),
        "backoff": (None, "double that wait each time"),
        "pause_after": ("N", "pause after this many failures in a row"),
        "sender": ("ADDRESSES", "who is told"),
        "mail_output": (None, "mail the output of a success too"),
        "late_after": ("DURATION", "alert if it starts this late"),
        "stuck_after": ("DURATION", "alert if it runs this long"),
    },
}
_READ_AS: dict[str, dict[str, Any]] = {"TIME": {"type": time_or_delay}, "JOB": {"action": "append"}}


def register(subcommands: Subcommands) -> None:
    parser = subcommands.add("add", add)
    parser.add_argument("command", help="the command's name")
    _add_keywords(parser)
    parser = subcommands.add("change", change)
    parser.add_argument("job", help=JOB_HELP)
    parser.add_argument("--command", default=SUPPRESS, help="another command")
    _add_keywords(parser)


def add(terminal: Terminal, options: Options) -> None:
    """Add a job."""
    job_id = create_job(_keywords(options), operator())
    _report(terminal, job_id, f"Added job {job_id}.", {})


def change(terminal: Terminal, options: Options) -> None:
    """Change a job's settings or parameters.

    What is not named stays. An empty value, as in --cron '' or name=, restores the default.
    """
    job, keywords = find_job(options["job"]), _keywords(options)
    if not keywords:
        raise Refused("Name something to change, such as --interval 1h.")
    if keywords.keys() & {"command", "params", "every_node"}:
        current = keywords_of(job)
        if options["pairs"] and "params" not in options:
            given = parse_query(keywords["params"])
            params = parse_query(current.get("params")) | given
            keywords["params"] = build_query({name: v for name, v in params.items() if given.get(name) != ""})
        keywords = {name: current.get(name) for name in ("command", "params", "every_node")} | keywords
    changed = change_job(job.id, keywords, operator())
    _report(
        terminal, job.id, f"Changed job {job.id}." if changed else "Nothing differs.", {"changed": changed}
    )


def _add_keywords(parser: ArgumentParser) -> None:
    parser.add_argument("pairs", nargs="*", default=[], metavar="name=value", help="the command's parameters")
    parser.add_argument(
        "--params", metavar="QUERY", default=SUPPRESS, help="all parameters, as a query string"
    )
    for title, keywords in _OPTIONS.items():
        group = parser.add_argument_group(title)
        for keyword, (value, explanation) in keywords.items():
            flags = [f"--{keyword.replace('_', '-')}", *(["--tz"] if keyword == "timezone" else [])]
            how: dict[str, Any] = {"metavar": value} if value else {"action": BooleanOptionalAction}
            how |= _READ_AS.get(value or "", {})
            group.add_argument(*flags, default=SUPPRESS, help=explanation, **how)


def _keywords(options: Options) -> dict[str, Any]:
    keywords = {keyword: options[keyword] for keyword in KEYWORDS if keyword in options}
    if options["pairs"]:
        keywords["params"] = "&".join(filter(None, [options.get("params"), query_from(options["pairs"])]))
    if "after" in keywords:
        keywords["after"] = [find_job(reference).id for reference in keywords["after"] if reference]
    return keywords


def _report(terminal: Terminal, job_id: int, sentence: str, facts: dict[str, Any]) -> None:
    row = NextRun.objects.select_related("job").filter(job_id=job_id, paused=False, node=None).first()
    when = f" It is next due at {shown(row.start)}." if row else ""
    terminal.result({"id": job_id, "next_run": row and row.start, **facts}, sentence + when)
    job = row.job if row else all_broadcasts().filter(id=job_id, status__in=ACTIVE_STATUSES).first()
    if job and (why := Cluster(database_now()).why_waiting(job.command, job.pool_name, job.host)):
        terminal.note(why)
