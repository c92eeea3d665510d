"""When a job is due. The node, the form's preview and the command line all ask `Schedule.next_after`."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from typing import NamedTuple
from zlib import crc32
from zoneinfo import ZoneInfo

from jobs.domain.calendars import Exclusions
from jobs.domain.cron import cron_in_words, five_fields, next_match
from jobs.domain.errors import BadSchedule
from jobs.domain.spellings import duration_in_words

TICK = timedelta(microseconds=1)
EARLIEST = datetime(1900, 1, 1, tzinfo=UTC)
LATEST = datetime(3000, 1, 1, tzinfo=UTC)
MOST_COUNTED = 1000
_MOST_EXCLUDED_IN_A_ROW = 3000
_LONGEST_EXCLUSION = timedelta(days=50 * 365)  # Holidays are known only so far ahead.


class Schedule(NamedTuple):
    start: datetime
    zone: ZoneInfo
    interval: int = 0
    cron: str = ""
    end: datetime | None = None
    exclusions: Exclusions | None = None

    @property
    def repeats(self) -> bool:
        return bool(self.cron or self.interval)

    @property
    def fingerprint(self) -> int:
        """Changes when anything but the start changes the due times."""
        end, excluded = self.end and self.end.timestamp(), self.exclusions and self.exclusions.digest
        return crc32(f"{self.interval}|{self.cron}|{self.zone.key}|{end}|{excluded}".encode()) >> 1

    def validate(self) -> None:
        if self.start < EARLIEST:
            raise BadSchedule(
                f"The start is in the year {self.start.year}; it must be {EARLIEST.year} or later."
            )
        if self.cron:
            five_fields(self.cron)
        elif self.interval < 0:
            raise BadSchedule(f"The interval is {self.interval} seconds; it cannot be negative.")

    def first(self) -> datetime | None:
        return self.next_after(self.start.astimezone(UTC) - TICK)

    def next_after(self, after: datetime) -> datetime | None:
        """The first due time later than `after`, or None if the schedule has ended."""
        if not self.repeats:
            due = self.first_allowed(self.start)
            return due if due and due > after else None
        # Two local times compare and subtract by the wall clock, which is wrong across a clock change.
        after = began = min(max(after.astimezone(UTC), self.start.astimezone(UTC) - TICK), LATEST)
        for _ in range(_MOST_EXCLUDED_IN_A_ROW):
            candidate = self._next_ignoring_calendar(after)
            allowed = candidate and self.first_allowed(candidate)
            if allowed is None or allowed == candidate:
                return allowed
            if (after := allowed - TICK) - began > _LONGEST_EXCLUSION:
                break
        raise BadSchedule("The calendar excludes every time of this schedule, as far ahead as can be seen.")

    def first_allowed(self, instant: datetime) -> datetime | None:
        """`instant`, put off until its calendar allows it; None if that is past the end."""
        if self.exclusions and instant <= LATEST:
            instant = self.exclusions.first_allowed(instant, self.zone)
        return instant if instant <= LATEST and instant <= (self.end or LATEST) else None

    def times_after(self, after: datetime) -> Iterator[datetime]:
        while (due := self.next_after(after)) is not None:
            yield due
            after = due

    def count_between(self, after: datetime, until: datetime) -> int:
        """Due times in (after, until]. Cron lines and calendars are counted up to MOST_COUNTED."""
        if self.interval and not self.cron and not self.exclusions:
            first = self.next_after(after)
            until = min(until, self.end or until)
            return (until - first) // timedelta(seconds=self.interval) + 1 if first and first <= until else 0
        times = takewhile(lambda due: due <= until, self.times_after(after))
        return sum(1 for _ in islice(times, MOST_COUNTED))

    def latest_between(self, after: datetime, until: datetime) -> datetime | None:
        """The last due time in (after, until], by bisection, so that years of downtime cost no more."""
        latest = None
        while (due := self.next_after(after)) is not None and due <= until:
            latest = after = due
            middle = after + (until - after) / 2
            beyond = self.next_after(middle)
            if beyond is not None and beyond <= until:
                after = middle
            else:
                until = middle
        return latest

    def in_words(self) -> str:
        return self._times_in_words() + (", if its calendar allows" if self.exclusions else "")

    def _times_in_words(self) -> str:
        if self.cron:
            return f"{cron_in_words(self.cron)} ({self.zone.key})"
        if self.interval:
            words = duration_in_words(self.interval)
            return "Every " + (words.removeprefix("1 ") if words.count(" ") == 1 else words)
        return "Once"

    def _next_ignoring_calendar(self, after: datetime) -> datetime | None:
        if self.cron:
            return next_match(self.cron, self.zone, after.replace(microsecond=0))
        step = timedelta(seconds=self.interval)
        return after + step - (after - self.start.astimezone(UTC)) % step
