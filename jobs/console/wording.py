"""Times, durations and sizes in the few characters that a table cell has."""

from datetime import datetime

from django.utils.timezone import localtime

_UNITS = (("d", 86400), ("h", 3600), ("min", 60), ("s", 1))


def short_duration(seconds: float, most_parts: int = 2) -> str:
    """`40 ms`, `3.2 s`, `5 min 3 s`, `2 d 4 h`."""
    if seconds < 0:
        return "-" + short_duration(-seconds, most_parts)
    if most_parts > 1 and 0 < seconds < 9.95:
        return (
            f"{max(seconds * 1000, 1):.0f} ms" if seconds < 0.9995 else f"{seconds:.1f} s".replace(".0", "")
        )
    parts: list[str] = []
    left = round(seconds)
    for unit, size in _UNITS:
        count, left = divmod(left, size)
        if count or parts:
            parts.append(f"{count:,} {unit}" if count else "")
    return " ".join(filter(None, parts[:most_parts])) or "0 s"


def relative_time(moment: datetime, now: datetime) -> str:
    seconds = (moment - now).total_seconds()
    if abs(seconds) < 1:
        return "now"
    words = short_duration(abs(seconds), 1)
    return f"in {words}" if seconds > 0 else f"{words} ago"


def short_time(moment: datetime, now: datetime) -> str:
    """In the viewer's zone, leaving out what is the same as now: the date, or the year."""
    local, today = localtime(moment), localtime(now)
    if local.date() == today.date():
        return f"{local:%H:%M:%S}"
    return (
        f"{local.day} {local:%b %H:%M:%S}" if local.year == today.year else f"{local.day} {local:%b %Y %H:%M}"
    )


def exact_time(moment: datetime) -> str:
    local = localtime(moment)
    return f"{local:%a} {local.day} {local:%b %Y, %H:%M:%S %Z}"
