"""Exclusive groups. A run whose group is busy is set aside, out of sight of claims, until it is free."""

from collections.abc import Collection
from datetime import datetime

from jobs.models import ExclusiveGroup, NextRun
from jobs.store.planning import plan_soon
from jobs.store.rows import BATCH, insert_rows


def lock_free_groups(names: Collection[str]) -> set[str]:
    """Lock the groups, and return those in which nothing is running."""
    if not names:
        return set()
    insert_rows(
        ExclusiveGroup, [{"name": name} for name in sorted(names)], on_conflict="ON CONFLICT DO NOTHING"
    )
    groups = ExclusiveGroup.objects.select_for_update().filter(name__in=names).order_by("name")
    holders = dict(groups.values_list("name", "run_id"))
    taken = NextRun.objects.filter(node__isnull=False, run_id__in=set(holders.values()) - {None})
    running = set(taken.values_list("run_id", flat=True))
    return {name for name, run_id in holders.items() if run_id not in running}


def unblock_next(names: Collection[str], now: datetime, most: int = 1) -> bool:
    """Let the first `most` runs of each free group be taken again. Says whether there were any."""
    job_ids: list[int] = []
    for name in lock_free_groups(names):
        blocked = NextRun.objects.filter(blocked_by=name).order_by("-priority", "start")
        job_ids += blocked.values_list("job_id", flat=True)[:most]
    plan_soon(job_ids, now)
    return bool(job_ids)


def stalled_groups() -> list[str]:
    """Free groups with runs set aside: the one that was let go has been deleted, or no node can take it."""
    running = NextRun.objects.filter(node__isnull=False, run__isnull=False).values("run_id")
    busy = ExclusiveGroup.objects.filter(run_id__in=running).values("name")
    blocked = NextRun.objects.filter(blocked_by__isnull=False).exclude(blocked_by__in=busy)
    return list(blocked.values_list("blocked_by", flat=True).distinct())


def unblock_all(names: Collection[str], now: datetime) -> None:
    unblock_next(names, now, most=BATCH)
