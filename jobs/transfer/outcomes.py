"""What an import did, or would do."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from jobs.reports.clock import database_now
from jobs.reports.schedules import schedule_of
from jobs.store.definitions import Definition
from jobs.store.objections import facts_from
from jobs.transfer.arrivals import Arrival


class Outcome(NamedTuple):
    place: str
    job_id: int | None
    label: str
    schedule: str
    first_run: datetime | None  # If it were active from now on.
    words: str


@dataclass
class Report:
    source: str
    added: list[tuple[Arrival, Definition]] = field(default_factory=list)
    ids: list[int] = field(default_factory=list)  # Empty after a dry run.
    known: list[Arrival] = field(default_factory=list)  # Imported before.
    left_out: list[Arrival] = field(default_factory=list)
    warnings: dict[str, list[str]] = field(default_factory=dict)  # The places that each is about.

    def warn(self, message: str, *places: str) -> None:
        self.warnings.setdefault(message, []).extend(places)

    @property
    def longest_list(self) -> int:
        return max(len(self.added), len(self.known), len(self.left_out))

    def rows(self, most: int) -> Iterator[Outcome]:
        """Up to `most` of each outcome."""
        now = database_now()
        for index, (arrival, definition) in enumerate(self.added[:most]):
            schedule = schedule_of(facts_from(definition.values))
            job_id, words = self.ids[index] if self.ids else None, "Paused" if definition.paused else "Active"
            yield Outcome(
                arrival.place, job_id, arrival.label, schedule.in_words(), schedule.next_after(now), words
            )
        for arrival in (*self.known[:most], *self.left_out[:most]):
            words = f"Left out. {arrival.left_out}" if arrival.left_out else "Imported before"
            yield Outcome(arrival.place, None, arrival.label, "", None, words)
