"""Calendars of excluded times."""

from django.db import models

from jobs.domain.calendars import Exclusions, parse_exclusions
from jobs.models.base import Table, default


class Calendar(Table):
    """Times at which jobs do not fall due, read in each job's own time zone."""

    name = models.CharField(max_length=100, unique=True)
    country = models.CharField(
        max_length=20, blank=True, help_text="Excludes its public holidays: US, GB-SCT, DE-BY.", **default("")
    )
    dates = models.TextField(
        blank=True, help_text="One a line: 2027-12-24, or 2027-12-24 to 2027-12-31.", **default("")
    )
    windows = models.TextField(
        blank=True, help_text="One a line: Sat-Sun, Mon-Fri 22:00-06:00, or daily 12:00-13:00.", **default("")
    )

    class Meta:
        db_table = "schcalendar"

    def __str__(self) -> str:
        return self.name

    def exclusions(self) -> Exclusions:
        return parse_exclusions(self.country, self.dates, self.windows)
