"""The jobs in the database, spelt as a jobs file spells them."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cached_property
from types import SimpleNamespace
from typing import Any, cast
from zlib import crc32

from django.db.models import Q

from jobs.catalog.queries import build_query, parse_query
from jobs.domain.spellings import short_duration
from jobs.domain.states import BROADCAST_POOL, JobStatus, Policy
from jobs.models import Calendar, Dependency, Job, Member, Store
from jobs.reports.installation import installed_at
from jobs.store.defining import keywords_of
from jobs.store.definitions import DEFAULTS

Fields = dict[str, Any]  # A job's row by field name, and `after`.

_FIELDS = ("id", "version", "status", "paused_until", "job_set", "import_key", *DEFAULTS)
_DURATIONS = ("interval", "retry_delay", "timeout", "late_after", "stuck_after")
_POLICIES = {policy.value: policy.name.lower() for policy in Policy}
_STOPPED = (JobStatus.ENDED, JobStatus.NOT_CONFIGURED)


class Inventory:
    """Every job but broadcasts, deleted jobs, and ended ones that have no name and no dependant."""

    def __init__(self) -> None:
        over = Q(status=JobStatus.ENDED, name=None) & ~Q(id__in=Dependency.objects.values("upstream_id"))
        rows = Job.objects.exclude(Q(status=JobStatus.DELETED) | Q(pool=BROADCAST_POOL) | over)
        self.jobs: dict[int, Fields] = {row["id"]: row for row in rows.order_by("id").values(*_FIELDS)}
        upstreams = defaultdict(list)
        for job_id, upstream_id in Dependency.objects.values_list("job_id", "upstream_id"):
            if upstream_id in self.jobs:
                upstreams[job_id].append(upstream_id)
        self.named = {job["name"]: job for job in self.jobs.values() if job["name"]}
        self.names: dict[int, str] = {}  # Made up for a job that has none.
        for job_id, job in self.jobs.items():
            job["after"] = sorted(upstreams.get(job_id, ()))
            name = job["name"] or f"{job['command'].strip()[:150]}-{job_id}"
            while not job["name"] and name in self.named:
                name += "_"
            self.names[job_id] = name

    def table(self, job: Fields) -> dict[str, Any]:
        """The job's keys in a file, without those at their default."""
        table = keywords_of(cast(Job, SimpleNamespace(**job)))
        table.pop("name", None)
        if job["after"]:
            table["after"] = [self.names[job_id] for job_id in job["after"]]
        if "params" in table and build_query(params := parse_query(table["params"])) == table["params"]:
            table["params"] = params
        for keyword in table.keys() & _DURATIONS:
            table[keyword] = short_duration(table[keyword])
        for keyword in table.keys() & self.labels:
            table[keyword] = self.labels[keyword].get(table[keyword], table[keyword])
        if job["status"] in _STOPPED:
            table["paused"] = True  # So that it does not run when it arrives in another database.
        return table

    def origin(self, job: Fields) -> str:
        """Identifies a job that has no name, in a way that matches nothing in another database."""
        return f"{job['id']}@{self._database}"

    def find_origin(self, origin: object) -> Fields | None:
        job_id, _, database = str(origin).partition("@")
        is_here = database == self._database and job_id.removeprefix("-").isdecimal() and len(job_id) < 21
        return self.jobs.get(int(job_id)) if is_here else None

    @cached_property
    def labels(self) -> dict[str, Mapping[int, Any]]:
        """What a file calls each store, member, calendar and policy."""
        members = Member.objects.select_related("user").filter(
            id__in=Job.objects.values("member_id"), user__isnull=False
        )
        return {
            "store": _unique({row.id: (row.identifier or "").strip() for row in Store.objects.all()}),
            "member": {member.id: str(member) for member in members},
            "calendar": _unique(dict(Calendar.objects.values_list("id", "name"))),
            "policy": _POLICIES,
        }

    @cached_property
    def _database(self) -> str:
        return f"{crc32(str(installed_at()).encode()):08x}"


def _unique(names: dict[int, str]) -> dict[int, str]:
    uses = Counter(name.lower() for name in names.values())
    return {row_id: name for row_id, name in names.items() if name and uses[name.lower()] == 1}
