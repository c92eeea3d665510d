"""tail."""

import time
from typing import Any

from django.core.management import CommandError

from jobs.domain.errors import NotFound, Refused
from jobs.domain.states import RUNNING_STATES, RunState
from jobs.management.subcommands.arguments import JOB_HELP, Options, Subcommands, checked, find_job
from jobs.management.subcommands.terminal import Terminal, harmless
from jobs.models import Job, NextRun, Run, RunError
from jobs.reports.clock import database_now
from jobs.reports.output import read_output
from jobs.store.keywords import row_id

POLL_SECONDS = 0.2


def register(subcommands: Subcommands) -> None:
    parser = subcommands.add("tail", tail)
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("job", nargs="?", help=JOB_HELP)
    which.add_argument("--run", dest="run_id", type=checked(row_id), help="a run's id")
    parser.add_argument(
        "-f",
        "--follow",
        action="store_true",
        help="follow a due or running run to its end; exit 1 if it fails",
    )


def tail(terminal: Terminal, options: Options) -> None:
    """Print the output of a job's latest run."""
    if options["job"] is None:
        run: Any = Run.objects.filter(id=options["run_id"]).first()
        if run is None:
            raise NotFound(f"There is no run {options['run_id']}.")
    else:
        run = _latest_run(find_job(options["job"]), terminal, options["follow"])
    parts, position = [], 0
    while True:
        run.refresh_from_db()  # Before the output, so that none is missed of a run that has just ended.
        text, position = read_output(run, position)
        parts.append(text)
        if text and not terminal.wants_json:
            terminal.out.write(harmless(text), ending="")
            terminal.out.flush()
        if not options["follow"] or run.state not in RUNNING_STATES:
            break
        time.sleep(POLL_SECONDS)
    errors = RunError.objects.filter(run_id=run.id).values_list("text", flat=True)
    error = errors.first() if isinstance(run, Run) else run.error
    facts = {"run": run.id, "job": run.job_id, "state": run.state, "reason": run.reason, "error": error}
    terminal.result(facts | {"output": "".join(parts)}, [])
    if run.state == RunState.FAILED:
        message = f"Run {run.id} failed ({run.reason}).\n{error or ''}".rstrip()
        if options["follow"]:
            raise CommandError(harmless(message))
        terminal.note(message)


def _latest_run(job: Job, terminal: Terminal, waits: bool) -> Any:
    due = NextRun.objects.filter(job=job, start__lte=database_now(), run=None).exclude(route=None, node=None)
    if waits and due.exists():
        terminal.note("Waiting for a node to start it.")
        while due.exists():
            time.sleep(POLL_SECONDS)
    runs: Any = job.broadcast_runs if job.is_broadcast else job.runs
    if (run := runs.filter(started__isnull=False).order_by("-started").first()) is None:
        raise Refused(f"{job} has no run yet.")
    return run
