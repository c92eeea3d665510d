"""Calendars of excluded times: public holidays, dates and weekly windows, on a job's wall clock."""

import re
from bisect import bisect
from collections.abc import Container, Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property, lru_cache
from typing import Any
from zlib import crc32
from zoneinfo import ZoneInfo

from jobs.domain.errors import BadSchedule

MOST_LINES = 5000
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_SPANS = {"daily": ("mon", "sun"), "weekdays": ("mon", "fri"), "weekends": ("sat", "sun")}
_DAY_MINUTES = 24 * 60
_WEEK_MINUTES = 7 * _DAY_MINUTES
_TO = r"\s*(?:-|–|to)\s*"
_WINDOW = re.compile(rf"([a-z]+)(?:{_TO}([a-z]+))?(?:\s+(\d\d?):([0-5]\d){_TO}(\d\d?):([0-5]\d))?")
_DATES = re.compile(rf"(\d{{4}}-\d\d-\d\d)(?:(?:{_TO}|\s*\.\.\s*)(\d{{4}}-\d\d-\d\d))?")


@dataclass(frozen=True)
class Exclusions:
    country: str
    dates: tuple[tuple[date, date], ...]  # First and last day of each span, in order.
    windows: tuple[tuple[int, int], ...]  # Minutes from Monday 00:00; the end is not part of it.

    @cached_property
    def digest(self) -> int:
        return crc32(repr(self).encode())

    def first_allowed(self, instant: datetime, zone: ZoneInfo) -> datetime:
        """`instant` itself unless it is excluded; else the end of the exclusion."""
        while until := self._excluded_until(instant.astimezone(zone).replace(tzinfo=None)):
            instant = _reached(until, zone, instant)
        return instant

    def _excluded_until(self, wall_clock: datetime) -> datetime | None:
        today = wall_clock.date()
        if (begun := bisect(self.dates, (today, date.max))) and today <= (last := self.dates[begun - 1][1]):
            return datetime.combine(last + timedelta(days=1), time())
        if self.country and today in public_holidays(self.country):
            return datetime.combine(today + timedelta(days=1), time())
        minute = today.weekday() * _DAY_MINUTES + wall_clock.hour * 60 + wall_clock.minute
        for begins, ends in self.windows:
            if begins <= minute < ends:
                return wall_clock.replace(second=0, microsecond=0) + timedelta(minutes=ends - minute)
        return None


def _reached(wall_clock: datetime, zone: ZoneInfo, after: datetime) -> datetime:
    """When clocks reach `wall_clock`, or when they are changed on the way there."""
    local = after.astimezone(zone)
    before, reached = after.astimezone(UTC).replace(microsecond=0), wall_clock.replace(tzinfo=UTC)
    reached -= local.utcoffset() or timedelta()
    if reached.astimezone(zone).utcoffset() != local.utcoffset():
        while seconds := (reached - before).total_seconds() // 2:
            middle = before + timedelta(seconds=seconds)
            is_unchanged = middle.astimezone(zone).utcoffset() == local.utcoffset()
            before, reached = (middle, reached) if is_unchanged else (before, middle)
    return reached


@lru_cache(maxsize=64)
def public_holidays(country: str) -> Container[date]:
    import holidays  # Slow to import, and most sites never need it.

    code, _, region = country.upper().partition("-")
    try:
        return holidays.country_holidays(code, subdiv=region or None)
    except (NotImplementedError, TypeError):  # Its other names, such as MON, are no countries.
        raise BadSchedule(
            f"No public holidays are known for {country!r}. Use an ISO code such as US, GB-SCT or DE-BY."
        ) from None


@lru_cache(maxsize=256)
def parse_exclusions(country: str, dates: str, windows: str) -> Exclusions:
    """Read a calendar's three texts. Entries are separated by lines, commas or semicolons."""
    if country := country.strip():
        public_holidays(country)
    spans = _merged((span for entry in _entries(windows) for span in _parse_window(entry)), 0)
    if spans == ((0, _WEEK_MINUTES),):
        raise BadSchedule("The weekly windows exclude the whole week, so no job could ever run.")
    return Exclusions(country, _merged(map(_parse_dates, _entries(dates)), timedelta(days=1)), spans)


def _merged(spans: Iterable[tuple[Any, Any]], gap: Any) -> tuple[tuple[Any, Any], ...]:
    """In order, with those joined that overlap or are at most `gap` apart."""
    merged: list[tuple[Any, Any]] = []
    for first, last in sorted(spans):
        if merged and first <= merged[-1][1] + gap:
            merged[-1] = merged[-1][0], max(merged[-1][1], last)
        else:
            merged.append((first, last))
    return tuple(merged)


def _entries(text: str) -> list[str]:
    lines = (line.partition("#")[0] for line in text.lower().splitlines())
    entries = [entry.strip() for line in lines for entry in re.split("[,;]", line) if entry.strip()]
    if len(entries) > MOST_LINES:
        raise BadSchedule(f"A calendar takes at most {MOST_LINES:,} dates and as many windows.")
    return entries


def _parse_dates(entry: str) -> tuple[date, date]:
    try:
        if match := _DATES.fullmatch(entry):
            first, last = date.fromisoformat(match[1]), date.fromisoformat(match[2] or match[1])
            if first <= last and last.year < 3000:
                return first, last
    except ValueError:
        pass
    raise BadSchedule(
        f"{entry!r} is not a date such as 2027-12-24, or a span such as 2027-12-24 to 2027-12-31."
    )


def _parse_window(entry: str) -> list[tuple[int, int]]:
    problem = BadSchedule(f"{entry!r} is not a weekly window such as Sun, Sat-Sun or Mon-Fri 22:00-06:00.")
    if len(entry) > 100 or not (match := _WINDOW.fullmatch(entry)):
        raise problem
    names = (not match[2] and _SPANS.get(match[1])) or (match[1], match[2] or match[1])
    days = [day for name in names for day in range(7) if len(name) >= 3 and _DAYS[day].startswith(name)]
    begins, ends = 0, _DAY_MINUTES
    if match[3]:
        begins, ends = int(match[3]) * 60 + int(match[4]), int(match[5]) * 60 + int(match[6])
    if len(days) != 2 or begins >= _DAY_MINUTES or ends > _DAY_MINUTES or begins == ends:
        raise problem
    length = (ends - begins) % _DAY_MINUTES or _DAY_MINUTES
    spans = []
    for offset in range((days[1] - days[0]) % 7 + 1):
        opens = (days[0] + offset) % 7 * _DAY_MINUTES + begins
        spans.append((opens, min(opens + length, _WEEK_MINUTES)))
        if opens + length > _WEEK_MINUTES:
            spans.append((0, opens + length - _WEEK_MINUTES))
    return spans
