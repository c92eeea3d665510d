"""Counting runs by the hour, behind the nodes' backs, so that neither they nor the charts pay for it."""

from datetime import UTC, datetime, timedelta

from django.db import connection
from django.db.models import Max, Q, Subquery

from jobs.models import Run, Site, Tally
from jobs.store.rows import upsert_rows

_MOST_A_PASS = 100_000
_SETTLING = timedelta(seconds=10)  # By then, every run with a lower id has been committed.
_HOUR = {
    "postgresql": "to_char(scsactlstart AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24')",
    "sqlite": "strftime('%%Y-%%m-%%d %%H', scsactlstart)",
}


def has_untallied_runs() -> bool:
    return Run.objects.filter(id__gt=Subquery(Site.objects.values("tallied_run")[:1])).exists()


def tally_runs(now: datetime) -> None:
    site = Site.objects.select_for_update(skip_locked=True).first()
    if site is None:
        return
    next_runs = Run.objects.filter(id__gt=site.tallied_run).order_by("id")[:_MOST_A_PASS]
    if (last := next_runs.aggregate(last=Max("id", filter=Q(started__lt=now - _SETTLING)))["last"]) is None:
        return
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT scsstore, {_HOUR[connection.vendor]}, count(*) FROM schstatus "
            "WHERE scsinstrefnum > %s AND scsinstrefnum <= %s AND scsactlstart IS NOT NULL GROUP BY 1, 2",
            [site.tallied_run, last],
        )
        counts = cursor.fetchall()
    rows = [
        {"store_id": store_id, "hour": datetime.fromisoformat(hour).replace(tzinfo=UTC), "runs": runs}
        for store_id, hour, runs in counts
    ]
    upsert_rows(Tally, ["store_id", "hour"], rows, add=["runs"])
    Site.objects.update(tallied_run=last)
