"""The keywords that define a job, and how each one's value is read. Every interface uses these."""

import re
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from jobs.catalog import checks, commands
from jobs.catalog.queries import build_query
from jobs.domain.cron import five_fields
from jobs.domain.destinations import split_addresses
from jobs.domain.errors import Invalid
from jobs.domain.schedules import EARLIEST, LATEST
from jobs.domain.spellings import did_you_mean, parse_flag, parse_seconds
from jobs.domain.states import TOP_PRIORITY, Policy, When
from jobs.domain.zones import find_zone

MOST_UPSTREAMS = 1000
_POLICIES = {
    spelling: policy.value
    for policy in Policy
    for spelling in (policy.name.lower(), policy.label.lower(), str(policy.value))
}


def text(longest: int) -> Callable[[Any], str | None]:
    def read(value: Any) -> str | None:
        if not isinstance(value, str):
            raise ValueError(f"give text, not {value!r:.100}")
        if len(value := value.strip()) > longest:
            raise ValueError(f"it has {len(value):,} characters, and the limit is {longest:,}")
        if re.search("[\0\ud800-\udfff]", value):
            raise ValueError("it holds a NUL or a character that is not valid Unicode")
        return value or None

    return read


def whole_number(least: int, most: int) -> Callable[[Any], int]:
    def read(value: Any) -> int:
        if not re.fullmatch(r"[-+]?\d{1,19}", str(value).strip()) or not least <= int(value) <= most:
            bounds = f" from {least:,} to {most:,}" if most < 2**31 else ""
            raise ValueError(f"give a whole number{bounds}, not {value!r:.100}")
        return int(value)

    return read


row_id = whole_number(-(2**63), 2**63 - 1)


def read_id(keyword: str, value: Any) -> int:
    try:
        return row_id(value)
    except ValueError as error:
        raise Invalid({keyword: sentence(error)}) from None


def sentence(error: ValueError) -> str:
    """A reader's complaint, as a sentence."""
    message = str(error)
    return message[0].upper() + message[1:] + ("" if message[-1] in ".?" else ".")


def moment(value: Any) -> datetime | timedelta:
    """A time, or a timedelta from now. One without an offset is placed later, in the job's zone."""
    if isinstance(value, timedelta):
        return timedelta(seconds=min(max(value.total_seconds(), -(2**31)), 2**31))
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value.strip())
        except ValueError:
            raise ValueError(
                f"give a time such as 2027-03-01 02:00 or 2027-03-01T02:00:00Z, not {value!r:.100}"
            ) from None
    if isinstance(value, date) and not isinstance(value, datetime):
        value = datetime.combine(value, time())
    if not isinstance(value, datetime):
        raise ValueError(f"give a datetime, or a timedelta from now, not {value!r:.100}")
    if not EARLIEST.year < value.year < LATEST.year - 1:
        raise ValueError(f"give a time between the years {EARLIEST.year + 1} and {LATEST.year - 2}")
    return value.astimezone(UTC) if value.tzinfo else value


def pool_name(value: Any) -> str | None:
    name = text(20)(value)
    if name and not re.fullmatch(r"[\w.-]+", name):
        raise ValueError("a pool's name has only letters, digits and . _ -")
    return name and name.lower()


def _name_in(entries: Callable[[], Mapping[str, Any]]) -> Callable[[Any], str | None]:
    """A name, or the decorated function itself."""

    def read(value: Any) -> str | None:
        if callable(value):
            for name, entry in entries().items():
                if entry.function is value:
                    return name
            raise ValueError(f"{value!r} has not been decorated with @command or @check")
        return text(254)(value)

    return read


def _query(value: Any) -> str | None:
    query = text(3000)(build_query(value) if isinstance(value, Mapping) else value)
    return query and query.removeprefix("?")


def _cron(value: Any) -> str | None:
    if line := text(254)(value):
        five_fields(line)
    return line


def _zone(value: Any) -> str | None:
    name = text(64)(getattr(value, "key", "UTC" if value is UTC else value))
    return name and find_zone(name).key


def _policy(value: Any) -> int:
    try:
        return _POLICIES[str(value).strip().lower()]
    except KeyError:
        raise ValueError(f"give once (0), all (1) or skip (2), not {value!r:.100}") from None


def _when(value: Any) -> str:
    if (word := str(value).strip().lower()) not in tuple(When):
        raise ValueError(f"give success or failure, not {value!r:.100}")
    return word


def mail_address(address: str) -> str:
    try:
        validate_email(address)
    except ValidationError:
        raise ValueError(f"{address!r} is not a mail address") from None
    return address


def _addresses(value: Any) -> str | None:
    joined = text(900)(", ".join(map(str, value)) if isinstance(value, list | tuple) else value)
    return text(1000)(", ".join(map(mail_address, split_addresses(joined))))


def _reference(value: Any) -> int | str | None:
    """A row, its id, or its name."""
    value = getattr(value, "pk", value)
    return text(254)(value) if isinstance(value, str) else row_id(value)


def _references(value: Any) -> list[int | str | None]:
    values = list(value) if isinstance(value, list | tuple | set) else [value]
    if len(values) > MOST_UPSTREAMS:
        raise ValueError(f"a job runs after at most {MOST_UPSTREAMS:,} others")
    return list(map(_reference, values))


def _duration_or_none(value: Any) -> int | None:
    return parse_seconds(value) or None


# keyword: (the Job field or None, its reader)
KEYWORDS: dict[str, tuple[str | None, Callable[[Any], Any]]] = {
    "name": ("name", text(200)),
    "title": ("title", text(254)),
    "description": ("description", text(3000)),
    "command": ("command", _name_in(commands)),
    "params": ("query", _query),
    "store": ("store_id", _reference),
    "member": ("member_id", _reference),
    "check": ("check_name", _name_in(checks)),
    "start": ("start", moment),
    "end": ("end", moment),
    "interval": ("interval", _duration_or_none),
    "cron": ("cron", _cron),
    "timezone": ("timezone", _zone),
    "calendar": ("calendar_id", _reference),
    "policy": ("policy", _policy),
    "after": (None, _references),
    "when": ("when", _when),
    "retries": ("retries", whole_number(0, 1_000_000)),
    "retry_delay": ("retry_delay", parse_seconds),
    "backoff": ("backoff", parse_flag),
    "pause_after": ("pause_after", lambda value: whole_number(0, 1_000_000)(value) or None),
    "timeout": ("timeout", _duration_or_none),
    "priority": ("priority", whole_number(0, TOP_PRIORITY)),
    "pool": ("pool", pool_name),
    "host": ("host", text(128)),
    "group": ("group", text(100)),
    "sender": ("sender", _addresses),
    "mail_output": ("mail_output", parse_flag),
    "late_after": ("late_after", parse_seconds),
    "stuck_after": ("stuck_after", parse_seconds),
    "every_node": (None, parse_flag),
    "paused": (None, parse_flag),
}


def read_keywords(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Each value through its reader, with None for a blank. Raises Invalid with every wrong keyword."""
    given, errors = {}, {}
    for keyword, value in keywords.items():
        if keyword not in KEYWORDS:
            errors[str(keyword)] = f"A job has no such setting.{did_you_mean(str(keyword), KEYWORDS)}"
            continue
        try:
            given[keyword] = None if value is None or value == "" else KEYWORDS[keyword][1](value)
        except ValueError as error:
            errors[keyword] = sentence(error)
    if errors:
        raise Invalid(errors)
    return given
