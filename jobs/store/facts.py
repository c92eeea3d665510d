"""Jobs and their next runs as tuples: the shape that claiming returns and planning works on."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import NamedTuple

from jobs.domain.errors import BadSchedule
from jobs.domain.states import DEFAULT_POOL, SITE_MEMBER, SITE_STORE, Policy
from jobs.domain.turns import Rules, Turn
from jobs.models import Calendar, Job, NextRun
from jobs.reports.schedules import schedule_of as schedule_of
from jobs.store.rows import Lock, select_rows


class JobFacts(NamedTuple):
    id: int
    command: str
    start: datetime
    query: str | None = None
    store_id: int = SITE_STORE
    member_id: int = SITE_MEMBER
    check_name: str | None = None
    timeout: int | None = None
    interval: int | None = None
    cron: str | None = None
    timezone: str | None = None
    end: datetime | None = None
    calendar_id: int | None = None
    policy: int = 0
    retries: int = 0
    retry_delay: int = 0
    backoff: bool = False
    pool: str | None = None
    host: str | None = None
    priority: int = 0
    status: str = "A"
    late_after: int | None = None
    when: str | None = None
    group: str | None = None
    mail_output: bool = False

    @property
    def route(self) -> str:
        return route_of(self.pool or DEFAULT_POOL, self.host)

    @property
    def real_check(self) -> str | None:
        """The check, unless INTERFACENAME is just the job's own Java interface."""
        name = self.check_name
        return None if not name or name.endswith(f"{self.command}Cmd") else name


class Row(NamedTuple):
    """A SCHACTIVE row. A claim returns the fields without a default; the rest matter only to a replan."""

    id: int
    version: int
    ticket: int | None
    run_id: int | None
    queue: str | None
    priority: int
    careful: bool
    fault: str | None
    started: datetime | None
    due: datetime
    start: datetime
    upcoming: datetime | None
    attempt: int
    manual: bool
    checked: bool
    retry_of: int | None
    node_id: int | None = None
    anchor: datetime | None = None
    fingerprint: int | None = None
    paused: bool = False
    moved: bool = False
    ranked: bool = False
    alerted: bool = False
    again: datetime | None = None
    again_manual: bool = False

    @property
    def turn(self) -> Turn:
        return Turn(
            self.due, self.start, self.upcoming, self.attempt, self.manual, self.checked, self.retry_of
        )


CLAIMED_FIELDS = tuple(name for name in Row._fields if name not in Row._field_defaults)


class Claim(NamedTuple):
    row: Row
    job: JobFacts

    @property
    def key(self) -> tuple[int, int | None]:
        return self.row.id, self.row.ticket


def route_of(pool: str, host: str | None) -> str:
    return f"{pool}\n{host.lower()}" if host else pool


def split_route(route: str) -> tuple[str, str]:
    pool, _, host = route.partition("\n")
    return pool, host


def rules_of(job: JobFacts, calendars: Mapping[int, Calendar] | None = None) -> Rules:
    if not Policy.ONCE <= job.policy <= Policy.SKIP:
        raise BadSchedule(f"The policy (SCCSEQUENCE) is {job.policy}; it must be 0, 1 or 2.")
    return Rules(schedule_of(job, calendars), job.policy, job.retries, job.retry_delay, job.backoff)


def lock_jobs(ids: Collection[int], *, skip_locked: bool = False) -> list[JobFacts]:
    """Every writer locks a job before its next run, and jobs in the order of their ids."""
    lock = Lock.SKIP if skip_locked else Lock.WAIT
    return list(map(JobFacts._make, select_rows(Job, JobFacts._fields, "id", ids, lock=lock)))


def lock_rows(job_ids: Collection[int], *, skip_locked: bool = False) -> dict[int, Row]:
    lock = Lock.SKIP if skip_locked else Lock.WAIT
    rows = select_rows(NextRun, ("job_id", *Row._fields), "job_id", job_ids, lock=lock)
    return {job_id: Row(*values) for job_id, *values in rows}
