"""list and show."""

from collections.abc import Iterator, Sequence
from typing import Any

from jobs.domain.errors import NotFound
from jobs.domain.spellings import duration_in_words
from jobs.domain.states import JobStatus, RunState
from jobs.management.subcommands.arguments import JOB_HELP, Options, Subcommands, count, find_job
from jobs.management.subcommands.terminal import Terminal, shown, table
from jobs.models import Dependency, Job, Run
from jobs.reports.clock import database_now
from jobs.reports.cluster import Cluster
from jobs.reports.job_list import STATES, find_jobs
from jobs.reports.job_rows import MOST_AT_ONCE, JobRow, job_rows
from jobs.store.defining import keywords_of
from jobs.store.references import find_store
from jobs.store.rows import batches

_LIST_COLUMNS = ("id", "name", "title", "command", "schedule", "state", "last_result", "next_run", "why")
_RUN_COLUMNS = ("id", "result", "started", "took", "attempt", "node", "returned")


def register(subcommands: Subcommands) -> None:
    parser = subcommands.add("list", list_jobs)
    parser.add_argument("search", nargs="?", help="text in the name, title, command or parameters")
    parser.add_argument("--state", choices=STATES, help="default: all but ended jobs")
    parser.add_argument("--store", help="a store's name or id; 0 is the site")
    parser.add_argument("--pool")
    parser.add_argument("--set", help="the jobs that this named set made")
    parser.add_argument(
        "--limit", type=count, help="0 for no limit; default: 100, or none with --json or --ids"
    )
    parser.add_argument("--ids", action="store_true", help="print only ids, one a line")
    parser = subcommands.add("show", show)
    parser.add_argument("job", help=JOB_HELP)
    parser.add_argument("--runs", type=count, default=10, help="how many runs to show (default: 10)")


def list_jobs(terminal: Terminal, options: Options) -> None:
    """List jobs, with their state and next run."""
    store = options["store"] and find_store(options["store"])
    if options["store"] and not store:
        raise NotFound(f"There is no store {options['store']!r}.")
    now = database_now()
    filters: dict[str, Any] = {name: options[name] or "" for name in ("search", "state", "pool")}
    jobs = find_jobs(store.id if store else None, now, **filters).order_by("id")
    if not options["state"]:
        jobs = jobs.exclude(status=JobStatus.ENDED)
    if options["set"]:
        jobs = jobs.filter(job_set=options["set"])
    limit = 100 if options["limit"] is None and not (options["json"] or options["ids"]) else options["limit"]
    ids = list(jobs.values_list("id", flat=True)[: limit + 1 if limit else None])
    wanted = ids[: limit or None]
    if options["ids"]:
        terminal.result(wanted, map(str, wanted))
        return
    cluster = Cluster(now)
    rows = list(map(_summary, _rows(wanted, cluster)))
    terminal.result(rows, _table(_LIST_COLUMNS, [_brief(row, cluster) for row in rows]))
    if rows and not cluster.nodes:
        terminal.note(str(cluster.why_unserved("", "", None)))
    if len(ids) > len(wanted):
        terminal.note(f"These are the first {limit:,}. Search, or give --limit 0 for all.")
    elif not ids and not options["json"]:
        terminal.note("No job matches. Add one with: manage.py jobs add COMMAND")


def show(terminal: Terminal, options: Options) -> None:
    """Show a job: its settings, its next times, why it waits, and its last runs."""
    job, now = find_job(options["job"]), database_now()
    after = list(Dependency.objects.filter(job=job).values_list("upstream_id", flat=True))
    [row] = _rows([job.id], Cluster(now))
    facts = _summary(row) | {"paused_until": job.paused_until, "set": job.job_set}
    facts |= keywords_of(job, after) | {"next_times": row.next_times(now)}
    runs = [_run(run) for run in job.runs.order_by("-started")[: options["runs"]]]
    runs += [_run(run) for run in job.broadcast_runs.order_by("clone_id")]
    lines = [
        f"{key.replace('_', ' ') + ':':14}{shown(value)}"
        for key, value in facts.items()
        if key != "needs_attention" and shown(value)
    ]
    terminal.result(facts | {"runs": runs}, [*lines, *[""] * bool(runs), *_table(_RUN_COLUMNS, runs)])


def _table(columns: Sequence[str], rows: list[dict[str, Any]]) -> Iterator[str]:
    yield from table(
        [name.upper().replace("_", " ") for name in columns],
        ([row[name] for name in columns] for row in rows),
    )


def _brief(row: dict[str, Any], cluster: Cluster) -> dict[str, Any]:
    """A table says why only of trouble, and only once that no node is alive."""
    is_news = row["needs_attention"] and (cluster.nodes or row["state"] != "blocked")
    return row if is_news else row | {"why": None}


def _rows(ids: Sequence[int], cluster: Cluster) -> Iterator[JobRow]:
    for batch in batches(ids, MOST_AT_ONCE):
        # Two runs each, since the latest may not have ended.
        yield from job_rows(list(Job.objects.filter(id__in=batch).order_by("id")), cluster, runs_each=2)


def _summary(row: JobRow) -> dict[str, Any]:
    job, result = row.job, next((_result(run) for run in row.runs if run.ended), None)
    if row.broadcast and not (row.last and row.last.reason):
        result = f"{row.broadcast.state}, {row.broadcast.summary}"
    return {
        "id": job.id,
        "name": job.name,
        "title": job.title,
        "command": job.command,
        "params": job.query,
        "store": job.store_id,
        "pool": job.pool_name,
        "schedule": row.schedule_in_words,
        "state": row.standing.state,
        "last_result": result,
        "next_run": row.next_start,
        "why": row.standing.why,
        "needs_attention": row.standing.is_trouble,
    }


def _result(run: Any) -> str:
    if run.state == RunState.FAILED:
        return f"failed ({run.reason})" if run.reason else "failed"
    return "succeeded" if run.state == RunState.COMPLETED else "running"


def _run(run: Any) -> dict[str, Any]:
    seconds = (run.ended - run.started).total_seconds() if run.ended and run.started else None
    return {
        "id": run.id,
        "result": _result(run),
        "started": run.started,
        "ended": run.ended,
        "took": None
        if seconds is None
        else f"{seconds:.2f} s"
        if seconds < 60
        else duration_in_words(seconds, 2),
        "attempt": getattr(run, "attempt", 1),
        "node": run.queue if isinstance(run, Run) else run.clone_id,
        "returned": run.text if run.value is None else run.value,
    }
