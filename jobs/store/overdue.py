"""Alerts for what did not happen: runs that are late, that no node can take, or that are stuck."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Min, OuterRef, Q, Subquery
from django.db.models.functions import Coalesce

from jobs.domain.spellings import duration_in_words
from jobs.domain.states import DEFAULT_POOL, DEFAULT_STUCK_SECONDS, Policy, RunState
from jobs.models import NextRun, Notification, Run
from jobs.reports.cluster import Cluster
from jobs.store import notices
from jobs.store.facts import split_route
from jobs.store.rows import update_rows

# Long enough for a restart or a rolling deploy to go unreported.
UNSERVED_AFTER = timedelta(seconds=10)
_MOST_A_PASS = 5000
_RECENT_SUCCESSES = 20

# By job: the version of its SCHACTIVE row, and what to say.
Findings = dict[int, tuple[int, str]]


def find_overdue(now: datetime, *, unserved_too: bool) -> tuple[Findings, Findings]:
    """Late runs, and runs that no live node can take. A pause is deliberate, so it is neither."""
    waiting = NextRun.objects.filter(
        node=None, paused=False, alerted=False, start__lt=now - timedelta(seconds=1)
    )
    kinds = (
        waiting.values("route", "command", "late_after", "blocked_by")
        .annotate(oldest=Min("start"))
        .order_by()
    )
    late: Findings = {}
    unserved: Findings = {}
    cluster = None
    for kind in kinds:
        oldest, limit = kind.pop("oldest"), timedelta(seconds=kind["late_after"] or 0)
        is_late = limit > timedelta(0) and oldest < now - limit
        if not (is_late or oldest < now - UNSERVED_AFTER) or not (kind["route"] or kind["blocked_by"]):
            continue
        cluster = cluster or Cluster(now)
        pool, host = split_route(kind["route"] or DEFAULT_POOL)
        if cluster.why_paused(pool):
            continue
        rows = waiting.filter(**kind).values_list("job_id", "version", "start")
        why = kind["route"] and cluster.why_unserved(kind["command"] or "", pool, host)
        if why and unserved_too and cluster.nodes:
            for job_id, version, _ in rows.filter(start__lt=now - UNSERVED_AFTER)[:_MOST_A_PASS]:
                unserved[job_id] = version or 0, f"It is due, and cannot start. {why}"
        elif is_late:
            why = why or (kind["blocked_by"] and f"Its exclusive group {kind['blocked_by']} is busy.") or ""
            for job_id, version, start in _not_catching_up(rows, now - limit)[:_MOST_A_PASS]:
                waited = duration_in_words((now - start).total_seconds(), 2)
                late[job_id] = version or 0, f"It was due {waited} ago, and has not started. {why}".strip()
    return late, unserved


def _not_catching_up(rows: Any, since: datetime) -> Any:
    """Rows due before `since`. A job that is working through its missed runs is not late anew for each."""
    last_end = Subquery(Run.objects.filter(job=OuterRef("job_id")).order_by("-started").values("ended")[:1])
    return rows.alias(last_end=Coalesce(last_end, "start")).filter(
        ~Q(policy=Policy.ALL) | Q(last_end__lt=since), start__lt=since
    )


def find_stuck(now: datetime) -> Findings:
    running = NextRun.objects.filter(node__isnull=False, run__isnull=False, alerted=False)
    stuck: Findings = {}
    for job_id, version, started, own_limit in running.values_list(
        "job_id", "version", "started", "job__stuck_after"
    ):
        elapsed = (now - (started or now)).total_seconds()
        if is_stuck(job_id, elapsed, own_limit):
            stuck[job_id] = (
                version or 0,
                f"It has been running for {duration_in_words(elapsed, 2)}, longer than it should.",
            )
    return stuck


def is_stuck(job_id: int, elapsed: float, own_limit: int | None) -> bool:
    if own_limit is not None:
        return 0 < own_limit < elapsed
    if elapsed <= DEFAULT_STUCK_SECONDS:
        return False
    successes: Any = Run.objects.filter(
        job_id=job_id, state=RunState.COMPLETED, ended__isnull=False
    ).order_by("-started")
    recent = successes.values_list("started", "ended")[:_RECENT_SUCCESSES]
    return all(elapsed > 3 * (ended - started).total_seconds() for started, ended in recent)


def alert_once(kind: Notification.Kind, findings: Mapping[int, tuple[int, str]], now: datetime) -> None:
    """Report the rows that are still as found. Marking them moves their version, so one node wins."""
    rows = NextRun.objects.select_for_update(skip_locked=True).filter(job_id__in=findings)
    same = {
        job_id: key
        for key, job_id, version in rows.values_list("id", "job_id", "version")
        if version == findings[job_id][0]
    }
    update_rows(NextRun, [{"id": key, "alerted": True} for key in same.values()])
    notices.alert_about_jobs(kind, {job_id: findings[job_id][1] for job_id in same}, now)
