"""A job's parameters are stored as a URL query string."""

from collections.abc import Mapping
from datetime import date, time, timedelta
from enum import Enum
from typing import Any
from urllib.parse import parse_qs, urlencode

from jobs.catalog.run import Params


def parse_query(query: str | None) -> Params:
    """Each name's value, or the list of its values if it is repeated."""
    if not query:
        return {}
    found = parse_qs(query.strip().removeprefix("?"), keep_blank_values=True)
    return {name.strip(): values[0] if len(values) == 1 else values for name, values in found.items()}


def build_query(params: Mapping[str, Any]) -> str:
    pairs = []
    for name, given in params.items():
        for value in given if isinstance(given, list | tuple | set | frozenset) else [given]:
            if isinstance(value, Mapping | list | tuple | bytes):
                raise ValueError(f"{name} must be text, a number, a date or a flat list of those")
            if value is not None:
                pairs.append((name, _as_text(value)))
    return urlencode(pairs, safe="/:@,")


def _as_text(value: Any) -> str:
    if isinstance(value, Enum):
        value = value.value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, timedelta):
        return f"{'-' if value.days < 0 else ''}PT{abs(value).total_seconds():f}S"
    return value.isoformat() if isinstance(value, date | time) else str(value)
