"""Runs over time and the size of history, without counting it. None means every store."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import Count, Min, OuterRef, QuerySet, Subquery, Sum
from django.db.models.functions import TruncHour

from jobs.models import Run, RunChunk, RunError, Site, Store, Tally

_MOST_UNTALLIED = 10_000  # A live node tallies far sooner than this.
_HOUR = timedelta(hours=1)


class Period(NamedTuple):
    start: datetime
    runs: int
    failures: int


class HistorySize(NamedTuple):
    runs: int
    oldest: datetime | None
    bytes: int | None  # Only for every store together.


def runs_over_time(store_id: int | None, now: datetime, periods: int, hours_each: int = 1) -> list[Period]:
    """The last period ends with the current hour."""
    this_hour = now.astimezone(UTC).replace(minute=0, second=0, microsecond=0)
    since, step = this_hour - (periods * hours_each - 1) * _HOUR, hours_each * _HOUR
    stores = _store_ids(store_id)
    tallies = Tally.objects.filter(store_id__in=stores, hour__gte=since)
    runs = Counter(dict(tallies.values_list("hour").annotate(total=Sum("runs"))))
    runs.update(_by_hour(_untallied(store_id)))
    failures = _by_hour(Run.objects.filter(store_id__in=stores, reason__isnull=False, started__gte=since))
    found = []
    for start in (since + place * step for place in range(periods)):
        hours = [start + offset * _HOUR for offset in range(hours_each)]
        failed = sum(failures.get(hour, 0) for hour in hours)
        found.append(Period(start, max(sum(runs[hour] for hour in hours), failed), failed))
    return found


def history_size(store_id: int | None) -> HistorySize:
    stores = _store_ids(store_id)
    tallied = Tally.objects.filter(store_id__in=stores).aggregate(total=Sum("runs"))["total"] or 0
    first = (
        Run.objects.filter(store=OuterRef("id"), started__isnull=False).order_by("started").values("started")
    )
    oldest = Store.objects.filter(id__in=stores).aggregate(oldest=Min(Subquery(first[:1])))["oldest"]
    runs = tallied + _untallied(store_id).count() if oldest else 0
    return HistorySize(runs, oldest, _bytes_stored() if store_id is None else None)


def _store_ids(store_id: int | None) -> list[int]:
    """Naming the stores lets the indexes that begin with the store serve all of them."""
    return list(Store.objects.values_list("id", flat=True)) if store_id is None else [store_id]


def _untallied(store_id: int | None) -> QuerySet[Run]:
    tallied = Site.objects.values_list("tallied_run", flat=True).first() or 0
    first = Run.objects.filter(id__gt=tallied).aggregate(id=Min("id"))["id"] or 0  # Ids may have gaps.
    runs = Run.objects.filter(id__gt=tallied, id__lt=first + _MOST_UNTALLIED)
    return runs if store_id is None else runs.filter(store_id=store_id)


def _by_hour(runs: QuerySet[Any]) -> dict[datetime, int]:
    return dict(runs.values_list(TruncHour("started", tzinfo=UTC)).annotate(count=Count("*")))


def _bytes_stored() -> int:
    """On SQLite this is the whole file, less its free pages."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute(
                "SELECT (page_count - freelist_count) * page_size "
                "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
            )
        else:
            tables = [model._meta.db_table for model in (Run, RunError, RunChunk)]
            cursor.execute(
                "SELECT sum(pg_total_relation_size(name)) FROM unnest(%s::text[]) AS name", [tables]
            )
        return int(cursor.fetchone()[0])
