"""Reading values as people type them, and writing them as people say them."""

import re
from collections.abc import Iterable
from datetime import timedelta
from difflib import get_close_matches
from typing import Any

_FLAGS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)
_UNITS = {"week": 604800, "day": 86400, "hour": 3600, "minute": 60, "second": 1}
_UNIT_NAMES = {
    name: seconds
    for unit, seconds in _UNITS.items()
    for name in (unit, unit + "s", unit[0], unit[:3], unit[:3] + "s")
} | {"hr": 3600, "hrs": 3600}
_AMOUNT = r"(\d{1,15}(?:\.\d+)?)\s*([a-z]+)[\s,]*"


def parse_flag(value: Any) -> bool:
    try:
        return _FLAGS[str(value).strip().lower()]
    except KeyError:
        raise ValueError(f"give true or false, not {value!r}") from None


def parse_seconds(value: Any) -> int:
    """Whole seconds from a number, a timedelta, or text such as `90`, `15m` or `1 hour 30 minutes`."""
    if isinstance(value, timedelta):
        value = value.total_seconds()
    elif isinstance(value, str):
        text = re.sub(r"(?<=\d),(?=\d{3} days)", "", value.strip().lower())  # As duration_in_words writes it.
        if re.fullmatch(r"-?\d{1,15}(\.\d+)?", text):
            value = float(text)
        elif len(text) < 100 and re.fullmatch(f"(?:{_AMOUNT})+", text):
            parts = re.findall(_AMOUNT, text)
            if all(unit in _UNIT_NAMES for _, unit in parts):
                value = round(sum(float(amount) * _UNIT_NAMES[unit] for amount, unit in parts), 6)
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError(f"give seconds, or a duration such as 15m, 2h or 1d, not {value!r}")
    if not 0 <= value < 2**31:
        raise ValueError("give a duration from 0 seconds to 68 years")
    if value != int(value):
        raise ValueError(f"give whole seconds, not {value}")
    return int(value)


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration_in_words(seconds: float, most_parts: int = 4) -> str:
    parts, left = [], max(int(seconds), 0)
    for unit in ("day", "hour", "minute", "second"):
        count, left = divmod(left, _UNITS[unit])
        if count:
            parts.append(count_of(count, unit))
    return " ".join(parts[:most_parts]) or "0 seconds"


def short_duration(seconds: int) -> int | str:
    """As `15m` or `2d`, if it is a whole number of such units."""
    units = (("d", 86400), ("h", 3600), ("m", 60))
    return next(
        (f"{seconds // size}{unit}" for unit, size in units if seconds > 0 == seconds % size), seconds
    )


def nearest(name: str, known: Iterable[str], likeness: float = 0.7) -> str | None:
    """The known name that `name` is probably a slip for."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    matches = get_close_matches(name.lower()[:200], by_lower_case, 1, likeness)
    return by_lower_case[matches[0]] if matches else None


def did_you_mean(name: str, known: Iterable[str]) -> str:
    return f" Did you mean {match}?" if (match := nearest(name, known)) else ""


def readable(text: str, limit: int) -> str:
    """Text that any database stores: no NUL or lone surrogate, and at most `limit` characters."""
    if len(text) > limit:
        kept = (limit - 50) // 2
        note = f" [… {len(text) - 2 * kept:,} characters dropped …] "
        text = text[:kept] + note + text[-kept:] if kept > 0 else text[:limit]
    return text.replace("\0", "\u2400").encode(errors="replace").decode()
