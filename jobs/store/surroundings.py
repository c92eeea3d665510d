"""What planning needs to know beyond a job's own row, fetched once for a batch and only if needed."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

from django.db.models import Exists, OuterRef

from jobs.domain.states import SITE_MEMBER, SITE_STORE, JobStatus, When
from jobs.models import Calendar, Dependency, Health, Job, Member, Run, Store
from jobs.reports.store_commands import commands_of_store
from jobs.store.facts import JobFacts
from jobs.store.rows import select_rows


class Noted(NamedTuple):
    """The parts of a job's Health that planning and finishing read."""

    failures: int
    final_failures: int
    problem: str | None


class Upstreams(NamedTuple):
    """The jobs that one job runs after."""

    met: list[bool]  # For each of them, whether it has met the condition.
    deleted: list[int]  # Those that never will.

    def trigger(self, when: str | None) -> bool:
        return any(self.met) if when == When.FAILURE else bool(self.met) and all(self.met)

    def problem(self, when: str | None) -> str | None:
        if when not in (None, "", *When):
            return f"SCCWHEN is {when!r}; it must be success or failure."
        if not self.met:
            return "It runs after other jobs, but none is named."
        if self.deleted and (when != When.FAILURE or len(self.deleted) == len(self.met)):
            return f"It runs after job {min(self.deleted)}, which is deleted. Change what it runs after."
        return None


NO_UPSTREAMS = Upstreams([], [])


class Surroundings:
    """With `plain`, the jobs are valid and have no past, upstream or dependant that matters."""

    def __init__(self, jobs: Sequence[JobFacts], *, plain: bool = False) -> None:
        self._jobs = jobs
        self._plain = plain
        self._ids: Collection[int] = () if plain else [job.id for job in jobs]
        self._store_commands: dict[int, set[str]] = {}

    @cached_property
    def calendars(self) -> dict[int, Calendar]:
        ids = {job.calendar_id for job in self._jobs} - {None}
        return Calendar.objects.in_bulk(ids) if ids else {}

    @cached_property
    def health(self) -> dict[int, Noted]:
        return {
            row[0]: Noted(*row[1:])
            for row in select_rows(Health, ("job_id", *Noted._fields), "job_id", self._ids)
        }

    @cached_property
    def upstreams(self) -> dict[int, Upstreams]:
        found: dict[int, Upstreams] = defaultdict(lambda: Upstreams([], []))
        rows = select_rows(Dependency, ("job_id", "upstream_id", "met_by"), "job_id", self._ids)
        awaited = {upstream_id for _, upstream_id, met_by in rows if met_by is None}
        statuses = dict(select_rows(Job, ("id", "status"), "id", awaited))
        for job_id, upstream_id, met_by in rows:
            found[job_id].met.append(met_by is not None)
            if met_by is None and statuses.get(upstream_id) in (None, JobStatus.DELETED):
                found[job_id].deleted.append(upstream_id)
        return dict(found)

    @cached_property
    def with_dependants(self) -> set[int]:
        return {job_id for (job_id,) in select_rows(Dependency, ("upstream_id",), "upstream_id", self._ids)}

    @cached_property
    def run_since_start(self) -> set[int]:
        if not self._ids:
            return set()
        runs = Run.objects.filter(job=OuterRef("id"), started__gte=OuterRef("start"))
        return set(Job.objects.filter(Exists(runs), id__in=self._ids).values_list("id", flat=True))

    @cached_property
    def failing(self) -> set[int]:
        return {job_id for job_id, health in self.health.items() if health.failures}

    def fault(self, job: JobFacts) -> str | None:
        """Why each run of the job must fail."""
        if self._plain:
            return None
        if job.member_id != SITE_MEMBER and job.member_id not in self._members:
            return f"There is no member {job.member_id} (MEMBER_ID). Add the member, or use {SITE_MEMBER}."
        if job.store_id == SITE_STORE:
            return None
        if job.store_id not in self._stores:
            return f"There is no store {job.store_id} (STOREENT_ID). Add the store, or use 0 for the site."
        if job.store_id not in self._store_commands:
            self._store_commands[job.store_id] = commands_of_store(job.store_id)
        return None if job.command in self._store_commands[job.store_id] else not_a_store_command(job.command)

    @cached_property
    def _members(self) -> set[int]:
        return set(
            Member.objects.filter(id__in={job.member_id for job in self._jobs}).values_list("id", flat=True)
        )

    @cached_property
    def _stores(self) -> set[int]:
        return set(
            Store.objects.filter(id__in={job.store_id for job in self._jobs}).values_list("id", flat=True)
        )


def not_a_store_command(command: str) -> str:
    return f"{command} is not one of this store's commands. A site administrator can add it (SCHCMD)."
