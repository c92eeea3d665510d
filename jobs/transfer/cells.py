"""Whole numbers and times, as databases and spreadsheets write them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal

from jobs.domain.zones import find_zone
from jobs.transfer.arrivals import DATE_ORDERS

_GROUPED = re.compile(r"([-+]?[1-9]\d{0,2}([,.'’\s])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,]0*)?")
_DECIMAL = re.compile(r"[-+]?\d{1,31}(?:[.,](\d{0,31}))?(?:E([-+]?\d\d?))?", re.IGNORECASE)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MOMENT = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<a>\d{1,4}|[a-z]{3,9})(?P<mark>[-/.: ]) ?(?P<b>\d\d?|[a-z]{3,9})[-/.:, ] ?(?P<c>\d{4}|\d\d?)"
    r"(?:(?:[-t: ]|, )(?P<hour>\d\d?)[:.](?P<minute>\d\d)"
    r"(?:[:.](?P<second>\d\d)(?:[.,:](?P<part>\d{1,12}))?)?"
    r" ?(?P<half>[ap]m)? ?(?P<zone>z|utc|gmt|[-+]\d\d(?::?\d\d)?|[a-z_]+/[a-z_/]+)?)?"
)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)


def read_integer(text: str, separator: str) -> int:
    """Raises ValueError. A file whose `separator` is a comma has no decimal commas."""
    if text.isdecimal() and len(text) < 20:
        return int(text)
    plain = re.sub(r"^\((.*)\)$|^(\d.*)-$", r"-\1\2", text.replace("−", "-"))
    if match := _GROUPED.fullmatch(plain):
        if re.fullmatch(r"[-+]?\d+\.000" if separator == "," else r"[-+]?\d+[.,]000", plain):
            raise ValueError(
                f"{text!r} could be {plain[:-4]} or {plain[:-4]}000. Save numbers with no thousands "
                "separator and no decimals."
            )
        return int(match[1].replace(match[2], ""))
    if match := _DECIMAL.fullmatch(plain):
        number = Decimal(plain.replace(",", "."))
        if int(match[2] or 0) > max(len(match[1] or ""), 5):
            raise ValueError(f"{text!r} has lost digits. Export again, with this column as text.")
        if number == int(number):
            return int(number)
    raise ValueError(f"{text!r:.100} is not a whole number.")


class Moments:
    """Reads one column of times. Whether 01/02/2027 is in January is settled by the whole column."""

    def __init__(self, column: Iterable[str], zone: tzinfo, order: str | None) -> None:
        self._zone = zone
        self._orders = {order} if order else set(DATE_ORDERS)
        for text in () if order else column:
            if not text[:4].isdecimal() and (match := _match(text)) and _has_open_order(match):
                self._orders = self._orders & _dates(match).keys() or self._orders

    def read(self, text: str) -> tuple[datetime, bool]:
        """The instant, and whether the text had a time of day. Raises ValueError."""
        if re.fullmatch(r"[2-7]\d{4}([.,]\d+)?", text):  # A spreadsheet's count of days.
            seconds = round(float(text.replace(",", ".")) * 86400)
            moment = (_SPREADSHEET_EPOCH + timedelta(seconds=seconds)).replace(tzinfo=self._zone)
            return moment, not text.isdecimal()
        if re.fullmatch(r"\d\d:\d\d[.,]\d", text):
            raise ValueError(
                f"{text!r} is what a spreadsheet left of a timestamp. Import the database's own export, "
                "or format the column as yyyy-mm-dd hh:mm:ss."
            )
        if (match := _match(text)) and (dates := _dates(match)):
            day = self._choose(dates, text) if _has_open_order(match) else next(iter(dates.values()))
            with suppress(ValueError):
                return datetime.combine(day, _time(match), self._zone_of(match)), bool(match["hour"])
        raise ValueError(f"{text!r:.100} is not a time such as 2027-01-04 05:00:00.")

    def _choose(self, dates: dict[str, date], text: str) -> date:
        fitting = {order: day for order, day in dates.items() if order in self._orders}
        if not fitting:
            order = " or ".join(DATE_ORDERS[order] for order in sorted(self._orders))
            raise ValueError(f"{text!r} is not in the order {order}. Write dates as 2027-01-04.")
        if len(set(fitting.values())) > 1:
            readings = " or ".join(f"{day.day} {day:%B %Y} ({order})" for order, day in fitting.items())
            raise ValueError(f"{text!r} could be {readings}. Give the date order (--date-order).")
        return next(iter(fitting.values()))

    def _zone_of(self, match: re.Match[str]) -> tzinfo:
        if not (name := match["zone"]):
            return self._zone
        if name[0] in "+-":
            offset = timedelta(hours=int(name[1:3]), minutes=int(name[3:].lstrip(":") or 0))
            return timezone(-offset if name[0] == "-" else offset)
        return find_zone(name) if "/" in name else UTC


def _match(text: str) -> re.Match[str] | None:
    return _MOMENT.fullmatch(" ".join(text.lower().split()))


def _has_open_order(match: re.Match[str]) -> bool:
    return (
        len(match["a"]) < 3 and match["b"].isdecimal() and not (match["mark"] == "." and len(match["c"]) == 4)
    )


def _dates(match: re.Match[str]) -> dict[str, date]:
    """The date that the text is in each order that can read it."""
    parts = match.group("a", "b", "c")
    if _has_open_order(match):
        orders = ["dmy", "mdy", *(["ymd"] if len(parts[0]) == len(parts[2]) == 2 else [])]
    else:
        orders = ["mdy" if parts[0].isalpha() else "ymd" if len(parts[0]) == 4 else "dmy"]
    found = {}
    for order in orders:
        year, month, day = (parts[order.index(letter)] for letter in "ymd")
        with suppress(ValueError):
            number = _MONTHS.index(month[:3]) + 1 if month.isalpha() else int(month)
            century = 0 if len(year) > 2 else 2000 if int(year) < 50 else 1900  # Oracle's RR.
            found[order] = date(century + int(year), number, int(day))
    return found


def _time(match: re.Match[str]) -> time:
    hour = int(match["hour"] or 0)
    if match["half"] and hour <= 12:
        hour = hour % 12 + (12 if match["half"] == "pm" else 0)
    microseconds = int((match["part"] or "").ljust(6, "0")[:6])
    return time(hour, int(match["minute"] or 0), int(match["second"] or 0), microseconds)
