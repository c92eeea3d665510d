"""run, kill, pause, resume and delete."""

from collections.abc import Callable

from jobs.domain.access import Actor
from jobs.domain.errors import Refused
from jobs.management.subcommands.arguments import (
    JOB_HELP,
    Options,
    Subcommands,
    find_job,
    operator,
    time_or_delay,
)
from jobs.management.subcommands.terminal import Terminal, shown
from jobs.store import cluster, control
from jobs.store.transactions import writing


def register(subcommands: Subcommands) -> None:
    for action in (run, kill, pause, resume, delete):
        parser = subcommands.add(action.__name__, action)
        parser.add_argument(
            "jobs", nargs="*" if action in (pause, resume) else "+", metavar="job", help=JOB_HELP
        )
        if action in (pause, resume):
            parser.add_argument("--pool", help="a whole pool")
            parser.add_argument("--all", action="store_true", help="the whole scheduler")
        if action is pause:
            parser.add_argument(
                "--until", type=time_or_delay, metavar="TIME", help="a time, or a delay such as 2h"
            )


def run(terminal: Terminal, options: Options) -> None:
    """Run jobs now, past their check and a pause."""
    _each_job(terminal, options, control.run_now, "Queued")


def kill(terminal: Terminal, options: Options) -> None:
    """Kill the run that each job has at this moment."""
    _each_job(terminal, options, control.kill, "Killing")


def pause(terminal: Terminal, options: Options) -> None:
    """Pause jobs, a pool or the whole scheduler."""
    until = options["until"]
    if _is_about_jobs(options):
        _each_job(terminal, options, lambda job_id, actor: control.pause(job_id, actor, until), "Paused")
    else:
        _set_paused(terminal, options, True)


def resume(terminal: Terminal, options: Options) -> None:
    """Resume jobs, a pool or the whole scheduler."""
    if _is_about_jobs(options):
        _each_job(terminal, options, control.resume, "Resumed")
    else:
        _set_paused(terminal, options, False)


def delete(terminal: Terminal, options: Options) -> None:
    """Delete jobs. A running one finishes, and history stays."""
    _each_job(terminal, options, control.delete, "Deleted")


def _each_job(terminal: Terminal, options: Options, act: Callable[[int, Actor], object], verb: str) -> None:
    """All or nothing."""
    jobs, actor = {job.id: job for job in map(find_job, options["jobs"])}, operator()
    with writing():
        for done, job_id in enumerate(sorted(jobs)):
            terminal.progress(verb, done, len(jobs))
            act(job_id, actor)
    terminal.result({"ids": list(jobs)}, (f"{verb} job {job.id} ({shown(job)})." for job in jobs.values()))


def _is_about_jobs(options: Options) -> bool:
    if sum(map(bool, (options["jobs"], options["pool"], options["all"]))) != 1:
        raise Refused("Name jobs, or give either --pool NAME or --all.")
    return bool(options["jobs"])


def _set_paused(terminal: Terminal, options: Options, paused: bool) -> None:
    pool = options["pool"] or None
    cluster.set_paused(pool, paused, operator(), options.get("until"))
    subject = f"the pool {pool}" if pool else "the scheduler"
    terminal.result({"pool": pool, "paused": paused}, f"{'Paused' if paused else 'Resumed'} {subject}.")
