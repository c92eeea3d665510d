"""The words of mail about runs."""

from datetime import datetime, tzinfo
from typing import NamedTuple

from jobs.domain.results import Result, reserved_meaning
from jobs.domain.spellings import readable
from jobs.domain.states import Reason

MOST_LISTED = 50
OUTPUT_END = 4000
_LATEST = "\n\nThe latest:\n\n"
_WHY = {
    Reason.ERROR: "it raised an error",
    Reason.NEGATIVE: "it returned a negative result",
    Reason.TIMEOUT: "it ran past its timeout",
    Reason.KILLED: "it was killed",
    Reason.CRASHED: "its worker process died",
    Reason.LOST: "its node was lost",
}


class RunReport(NamedTuple):
    job_id: int
    run_id: int
    link: str
    node: str
    due: datetime
    started: datetime
    ended: datetime
    attempt: int
    result: Result
    retry_at: datetime | None = None
    output: str = ""


def subject_line(text: str) -> str:
    return " ".join(text.split())[:250]


def stamp(moment: datetime, zone: tzinfo) -> str:
    return f"{moment.astimezone(zone):%Y-%m-%d %H:%M:%S %Z}"


def run_letter(title: str, command: str, run: RunReport, zone: tzinfo) -> str:
    result = run.result
    meaning = reserved_meaning(result.value) if command == "StoredProcedure" else None
    facts = {
        "Command": f"{command} (job {run.job_id}, run {run.run_id}, attempt {run.attempt})",
        "Reason": result.reason,
        "Result": result.text
        if result.value is None
        else f"{result.value}{f' ({meaning})' if meaning else ''}",
        "Node": run.node,
        "Due": stamp(run.due, zone),
        "Started": stamp(run.started, zone),
        "Ended": stamp(run.ended, zone),
        "Retry": run.retry_at and stamp(run.retry_at, zone),
    }
    parts = [
        f"{title} failed: {_WHY[Reason(result.reason)]}." if result.reason else f"{title} succeeded.",
        "\n".join(f"{name + ':':9}{value}" for name, value in facts.items() if value),
        result.error and f"Error:\n{readable(result.error, OUTPUT_END).rstrip()}",
        run.output and f"Output:\n{run.output.rstrip()}",
        run.link,
    ]
    return "\n\n".join(filter(None, parts))


def gathered_letter(previous: str, count: int, run: RunReport, latest: str, zone: tzinfo) -> str:
    """The letter for `count` failures: the list in `previous`, one more line, and the latest in full."""
    listed = previous.partition(_LATEST)[0].splitlines()[2 : 2 + MOST_LISTED]
    if count <= MOST_LISTED:
        listed.append(f"  {stamp(run.ended, zone)}  run {run.run_id} on {run.node}: {run.result.reason}")
    else:
        listed.append(f"  and {count - MOST_LISTED:,} more")
    heading = f"It failed {count:,} more time{'s' if count > 1 else ''}:"
    return "\n".join([heading, "", *listed]) + _LATEST + latest
