"""A WCS SCHCONFIG table's rows as jobs."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from jobs.domain.states import BROADCAST_POOL, JobStatus
from jobs.models import Job
from jobs.store.keywords import KEYWORDS
from jobs.store.rows import columns
from jobs.transfer.arrivals import Arrival, Keys, Options
from jobs.transfer.cells import Moments, read_integer
from jobs.transfer.files import Faults
from jobs.transfer.tables import Layout, read_rows

_NUMBERS = {"member", "store", "retry_delay", "retries", "interval", "priority", "policy", "timeout"}
_TEXTS = {"command", "params", "host", "pool", "check", "description", "title", "sender", "cron", "timezone"}
_KEYWORD_OF = {
    columns(Job)[str(KEYWORDS[keyword][0])].upper(): keyword for keyword in (*_NUMBERS, *_TEXTS, "start")
}
_COLUMNS = {keyword: f"column {column}" for column, keyword in _KEYWORD_OF.items()}
_READ = {"", "SCCJOBREFNUM", "SCCACTIVE", "OPTCOUNTER", *_KEYWORD_OF}
_LEFT_OUT: dict[str, str] = {
    JobStatus.ENDED: "It has ended.",
    JobStatus.DELETED: "It is deleted.",
    JobStatus.NOT_CONFIGURED: "It is not configured.",
}


def read_schconfig(
    lines: Sequence[str], layout: Layout, options: Options, zone: ZoneInfo, now: datetime, faults: Faults
) -> Iterator[Arrival]:
    header = f"Line {layout.first_line}"
    for column in ("SCCPATHINFO", "SCCSTART", "SCCINTERVAL"):
        if column not in layout.names:
            faults.add(header, f"The header lacks {column}. Export every column, with a row on one line.")
    for column in {name for name in layout.names if name and layout.names.count(name) > 1}:
        faults.add(header, f"The header has {column} twice.")
    faults.stop_if_any()
    ignored = [*layout.ignored, *(name for name in layout.names if name not in _READ)]
    warnings = [f"These columns are not imported: {', '.join(ignored):.300}."] if ignored else []
    rows = list(read_rows(lines, layout, faults))
    moments = Moments((row.get("SCCSTART", "") for _, row in rows), zone, options.date_order)
    keys = Keys()
    for number, row in rows:
        arrival = Arrival(
            f"Line {number}", row.get("SCCPATHINFO", ""), columns=_COLUMNS, warnings=[*warnings]
        )
        status = row.get("SCCACTIVE", "A").upper()
        if status in _LEFT_OUT:
            arrival.left_out = _LEFT_OUT[status]
        elif row.get("SCCAPPTYPE", "").lower() == BROADCAST_POOL:
            arrival.left_out = "It is a broadcast."
        elif status not in tuple(JobStatus):
            faults.add(
                f"Line {number}, column SCCACTIVE", f"{status!r:.50} is not one of {', '.join(JobStatus)}."
            )
            continue
        elif (values := _read_values(row, arrival, moments, layout.separator, faults)) is None:
            continue
        else:
            job_id = values.pop("id", None)
            identity = (
                (job_id, values.get("store", 0), arrival.label) if job_id is not None else sorted(row.items())
            )
            arrival.key, arrival.keywords = keys.of("wcs", *identity), values
            if status == JobStatus.PAUSED:
                values["paused"] = True
            if not (values.get("interval") or values.get("cron")) and values["start"] < now:
                arrival.left_out = "It is a one-off whose time has passed."
        yield arrival


def _read_values(
    row: dict[str, str], arrival: Arrival, moments: Moments, separator: str, faults: Faults
) -> dict[str, Any] | None:
    values: dict[str, Any] = {}
    known_faults = len(faults)
    for column, text in ({"SCCSTART": ""} | row).items():
        keyword = "id" if column == "SCCJOBREFNUM" else _KEYWORD_OF.get(column)
        try:
            if keyword == "start":
                values[keyword], has_time = moments.read(text)
                if not has_time:
                    arrival.warnings.append("SCCSTART has no time of day, so it is read as midnight.")
            elif keyword:
                values[keyword] = text if keyword in _TEXTS else read_integer(text, separator)
        except ValueError as error:
            faults.add(f"{arrival.place}, column {column}", str(error))
    return values if len(faults) == known_faults else None
