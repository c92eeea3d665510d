"""What each reader of another scheduler's jobs is given, and what it gives back."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

FORMATS = {"wcs": "WCS SCHCONFIG export", "crontab": "crontab", "system-crontab": "system crontab"}
DATE_ORDERS = {"dmy": "day, month, year", "mdy": "month, day, year", "ymd": "year, month, day"}


@dataclass(frozen=True)
class Options:
    activate: bool = False
    host: str | None = None
    timezone: str | None = None
    format: str | None = None  # One of FORMATS; None to tell from the text.
    date_order: str | None = None
    encoding: str | None = None


@dataclass(slots=True)
class Arrival:
    """One job of the source. `columns` says where in its line each keyword came from."""

    place: str
    label: str
    keywords: dict[str, Any] = field(default_factory=dict)
    key: str = ""  # The same each time that this job is imported.
    columns: Mapping[str, str] = field(default_factory=dict)
    left_out: str | None = None  # Why.
    warnings: list[str] = field(default_factory=list)

    def place_of(self, keyword: str) -> str:
        column = self.columns.get(keyword.partition(".")[0])
        return f"{self.place}, {column}" if column else self.place


class Keys:
    """Makes import keys. Two entries that are alike in one source are two jobs."""

    def __init__(self) -> None:
        self._seen = Counter[str]()

    def of(self, *identity: object) -> str:
        text = repr(identity)
        self._seen[text] += 1
        return sha256(f"{text}{self._seen[text]}".encode()).hexdigest()[:40]
