"""Cron lines. cronsim walks the wall clock; the rules for clock changes are here."""

import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from jobs.domain.errors import BadSchedule

MACROS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_ANY_TIME = datetime(2024, 1, 1)
_LONGEST_LINE = 254
# Sunday is 0 and 7, and cronsim takes its name for 0, which cannot end a range.
_UP_TO_SUNDAY = re.compile(r"\b([1-6]|mon|tue|wed|thu|fri|sat)-(?:0|sun)\b", re.IGNORECASE)


@lru_cache(maxsize=4096)
def five_fields(line: str) -> str:
    """The line with any macro expanded. Raises BadSchedule if it is malformed or never matches."""
    fields = MACROS.get(line.strip().lower(), line).split()
    if len(fields) != 5:
        raise BadSchedule(
            f"The cron line {line!r} needs five fields (minute, hour, day of month, month, day of week) "
            f"or one of {', '.join(MACROS)}."
        )
    fields[4] = _UP_TO_SUNDAY.sub(r"\1-7", fields[4])
    expanded = " ".join(fields)
    if len(expanded) > _LONGEST_LINE:
        raise BadSchedule(f"A cron line has at most {_LONGEST_LINE} characters.")
    try:
        # With every month allowed, only a fault of syntax is left.
        CronSim(" ".join([*fields[:3], "*", fields[4]]), _ANY_TIME)
        CronSim(f"* * * {fields[3]} *", _ANY_TIME)
    except CronSimError as error:
        raise BadSchedule(f"The cron line {line!r} has a {str(error).lower()}.") from None
    try:
        next(CronSim(expanded, _ANY_TIME))
    except (CronSimError, StopIteration):
        raise BadSchedule(f"The cron line {line!r} never matches: no month of it has that day.") from None
    return expanded


@lru_cache(maxsize=4096)
def next_match(line: str, zone: ZoneInfo, after: datetime) -> datetime | None:
    """The first instant later than `after` at which the line fires. Both are in UTC."""
    line = five_fields(line)
    local = after.astimezone(zone)
    wall_clock = local.replace(tzinfo=None, fold=0)
    # Inside a repeated hour, wall times that lie behind us may come round again.
    repeated = zone.utcoffset(wall_clock) - zone.utcoffset(wall_clock.replace(fold=1))  # type: ignore[operator]
    matches = CronSim(line, wall_clock - repeated)
    in_both_passes = any(field.startswith("*") for field in line.split()[:2])
    found = []
    for match in matches:
        instants = _instants(match, zone)
        if not instants and len(matches.hours) < 24:  # A line for every hour loses nothing to a skipped one.
            instants = [_first_valid_instant(match, zone)]
        later = [instant for instant in instants[: 1 + in_both_passes] if instant > after]
        found += later
        if later and match > wall_clock:
            break
    return min(found, default=None)


def _instants(wall_clock: datetime, zone: ZoneInfo) -> list[datetime]:
    """When clocks show that time: never if a change skips it, twice if one repeats it."""
    first, second = (wall_clock.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
    return [first] if first == second else [first, second] if first < second else []


def _first_valid_instant(skipped: datetime, zone: ZoneInfo) -> datetime:
    while not (instants := _instants(skipped, zone)):
        skipped += timedelta(minutes=1)
    return instants[0]


@lru_cache(maxsize=4096)
def cron_in_words(line: str) -> str:
    cron = CronSim(five_fields(line), _ANY_TIME)
    weekdays = len({day % 7 for day in cron.weekdays if isinstance(day, int)})
    if not cron.day_and and (cron.days >= set(range(1, 32)) or weekdays == 7):
        minute, hour, _, month, _ = five_fields(line).split()
        return cron_in_words(f"{minute} {hour} * {month} *")  # One of its two kinds of day takes in all.
    words = cron.explain()
    return words if cron.day_and else " or on ".join(words.rsplit(" and on ", 1))
