"""An audit entry's old and new values, in words."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from jobs.console.wording import exact_time
from jobs.domain.spellings import duration_in_words, readable
from jobs.domain.states import JobStatus, Policy
from jobs.models import AuditEntry, Calendar, Member

_LABELS = {
    "query": "Parameters",
    "check_name": "Check",
    "member_id": "Associated user",
    "cron": "Cron line",
    "timezone": "Time zone",
    "after": "Runs after jobs",
    "when": "Runs on their",
    "group": "Exclusive group",
    "pause_after": "Pause after failures",
    "is_active": "Active",
    "before": "Cut-off",
}
_DURATIONS = {"interval", "retry_delay", "timeout", "late_after", "stuck_after"}
_TIMES = {"start", "end", "paused_until", "due", "before", "started", "ended", "revoked"}
_FLAGS = {"backoff", "mail_output"}  # SQLite's triggers write them as 0 and 1.
_CODES: dict[str, dict[Any, str]] = {
    "status": {status.value: status.name.replace("_", " ").lower() for status in JobStatus},
    "policy": {policy.value: policy.label for policy in Policy},
}


class Change(NamedTuple):
    label: str
    old: str
    new: str


def describe(entries: Sequence[AuditEntry]) -> list[tuple[AuditEntry, list[Change]]]:
    names = {
        "member_id": _names(Member.objects.select_related("user"), "member_id", entries),
        "calendar_id": _names(Calendar.objects.only("name"), "calendar_id", entries),
    }
    return [(entry, _changes(entry, _CODES | names)) for entry in entries]


def _names(rows: Any, field: str, entries: Sequence[AuditEntry]) -> dict[Any, str]:
    ids = {value for entry in entries for value in entry.changes.get(field, ()) if isinstance(value, int)}
    return {row_id: str(row) for row_id, row in rows.in_bulk(ids).items()}


def _changes(entry: AuditEntry, codes: dict[str, dict[Any, str]]) -> list[Change]:
    is_whole_row = not (entry.old and entry.new)  # Of what was added or removed, only what was set is news.
    return [
        Change(
            _LABELS.get(field) or field[:1].upper() + field[1:].removesuffix("_id").replace("_", " "),
            *(_in_words(field, value, codes) for value in pair),
        )
        for field, pair in entry.changes.items()
        if not is_whole_row or (any(pair) and field not in ("id", "store_id"))
    ]


def _in_words(field: str, value: Any, codes: dict[str, dict[Any, str]]) -> str:
    if value is None:
        return ""
    if isinstance(value, list):
        return readable(", ".join(map(str, value)), 300)
    if isinstance(value, bool) or field in _FLAGS:
        return "yes" if value else "no"
    if field in _DURATIONS and isinstance(value, int) and value >= 0:
        return duration_in_words(value)
    if field in _TIMES:
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(str(value))
            return exact_time(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    return codes.get(field, {}).get(value if isinstance(value, int) else str(value)) or readable(
        str(value), 300
    )
