"""Creating and changing jobs."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime
from itertools import islice
from typing import Any

from django.db import IntegrityError

from jobs.catalog.queries import parse_query
from jobs.domain.access import Actor
from jobs.domain.errors import Invalid, Refused
from jobs.domain.states import BROADCAST_POOL, EVERY_NODE_COMMAND, SITE_STORE, JobStatus
from jobs.models import Job
from jobs.reports.clock import about_now, database_now
from jobs.store import audit, control, editing, revising
from jobs.store.adding import NewJob, add_jobs
from jobs.store.definitions import DEFAULTS, Definition, Validator
from jobs.store.dependencies import count_ended_upstreams, set_upstreams
from jobs.store.keywords import KEYWORDS
from jobs.store.objections import facts_from
from jobs.store.planning import plan_jobs
from jobs.store.plans import Plan, plan
from jobs.store.rows import BATCH
from jobs.store.surroundings import Surroundings
from jobs.store.transactions import Wake, writing

_TIMING = {"start", "end", "interval", "cron", "calendar", "after"}


def create_job(keywords: Mapping[str, Any], actor: Actor, **fields: Any) -> int:
    """`fields` are set on the row as they are: for what no user chooses, such as a broadcast's parent."""
    # A job that is simply due at once does not care whether it was a moment earlier.
    now = about_now() if _TIMING.isdisjoint(keywords) else database_now()
    definition = Validator(actor, now).validate(keywords)
    definition.values |= fields
    # Upstream jobs take more statements, and a clash of names must not spoil the caller's transaction.
    with writing() if definition.after or definition.values.get("name") else nullcontext():
        return insert_jobs([definition], actor, now)[0]


def create_jobs(many: Iterable[Mapping[str, Any]], actor: Actor) -> list[int]:
    """All or nothing. An Invalid has the `index` of the definition at fault."""
    ids: list[int] = []
    with writing(Wake.RUNS) as now:
        validator, remaining = Validator(actor, now), iter(many)
        while batch := list(islice(remaining, BATCH)):
            definitions = []
            for index, keywords in enumerate(batch, len(ids)):
                if not isinstance(keywords, Mapping):
                    raise Invalid({"jobs": f"Give a dict for each job, not {keywords!r:.100}."}, index)
                try:
                    definitions.append(validator.validate(keywords))
                except Invalid as invalid:
                    raise Invalid(invalid.errors, index) from None
            ids += insert_jobs(definitions, actor, now)
    return ids


def insert_jobs(
    definitions: Sequence[Definition], actor: Actor, now: datetime, *, skip_backlog: bool = False
) -> list[int]:
    """Store validated definitions. With `skip_backlog`, each begins at its next future time."""
    rows = [
        {**each.values, "by_hand": False, **({"status": JobStatus.PAUSED.value} if each.paused else {})}
        for each in definitions
    ]
    _refuse_taken_names([row["name"] for row in rows if row.get("name")])
    new = []
    for row, definition, first in zip(rows, definitions, _first_plans(rows, now, skip_backlog), strict=True):
        title, store_id = row.get("title") or row["command"], row.get("store_id", SITE_STORE)
        given = definition.differing_from(DEFAULTS)
        if definition.after is not None:
            given["after"] = definition.after
        entry = audit.entry(actor, "create", title, store_id=store_id, new=given)
        new.append(
            NewJob(row | {"status": JobStatus.ENDED.value} if first.ends_job else row, first.values, entry)
        )
    try:
        ids = add_jobs(
            new, Wake.ORDERS if any(row.get("pool") == BROADCAST_POOL for row in rows) else Wake.RUNS
        )
    except IntegrityError:
        raise Refused("Someone else added a job of the same name at the same moment. Try again.") from None
    if upstreams := {job_id: each.after for job_id, each in zip(ids, definitions, strict=True) if each.after}:
        set_upstreams(upstreams, now, are_new=True)
        count_ended_upstreams(list(upstreams), now)
    return ids


def _first_plans(rows: Sequence[Mapping[str, Any]], now: datetime, skip_backlog: bool) -> list[Plan]:
    jobs = [facts_from(row, place) for place, row in enumerate(rows)]
    around = Surroundings(jobs, plain=True)
    around.run_since_start = {job.id for job in jobs if skip_backlog}
    plans = [Plan() if job.when else plan(job, None, None, around, now) for job in jobs]
    if problem := next((each.problem for each in plans if each.problem), None):
        raise Refused(problem)
    return plans


def change_job(
    job_id: int,
    keywords: Mapping[str, Any],
    actor: Actor,
    *,
    version: int | None = None,
    lenient: bool = False,
) -> bool:
    """Change the given keywords alone, and say whether anything differs. Raises Stale if `version` is old."""
    with writing(Wake.RUNS) as now:
        job = control.lock_job(job_id, actor)
        editing.require_version(job, version, "job")
        if job.status == JobStatus.DELETED or job.is_broadcast:
            raise Refused(f"{'A broadcast' if job.is_broadcast else 'A deleted job'} cannot be changed.")
        current = {name: getattr(job, name) for name in ("id", "status", *DEFAULTS)}
        current["after"] = sorted(job.dependencies.values_list("upstream_id", flat=True))
        definition = Validator(actor, now, lenient=lenient).validate(keywords, current)
        status = job.status
        # A pause is left to `control`, which audits it as an action of its own.
        if change := revising.revision(current, replace(definition, paused=None), now):
            _refuse_taken_names([change.values["name"]] if change.values.get("name") else [])
            revising.save_revisions([change], actor, now)
            if change.after is not None:
                set_upstreams({job.id: change.after}, now)
                plan_jobs([job.id], now)
            status = change.values.get("status", status)
        is_paused = status == JobStatus.PAUSED
        if toggles := definition.paused not in (None, is_paused) and status != JobStatus.ENDED:
            (control.resume if is_paused else control.pause)(job.id, actor)
        return bool(change or toggles)


def keywords_of(job: Job, after: Sequence[int] = ()) -> dict[str, Any]:
    """The keywords that would create the job, without those at their default."""
    keywords = {
        keyword: value
        for keyword, (name, _) in KEYWORDS.items()
        if name and (value := getattr(job, name)) not in (DEFAULTS[name], "")
    }
    if after:
        keywords["after"] = list(after)
    if job.status == JobStatus.PAUSED:
        keywords["paused"] = True
    wrapped = parse_query(job.query) if job.command == EVERY_NODE_COMMAND else {}
    if isinstance(wrapped.get("pathInfo"), str) and wrapped.keys() <= {"pathInfo", "queryString"}:
        keywords |= {"command": wrapped["pathInfo"], "params": wrapped.get("queryString"), "every_node": True}
    return {keyword: value for keyword, value in keywords.items() if value is not None}


def _refuse_taken_names(names: list[str]) -> None:
    if names:
        taken = Job.objects.filter(name__in=names).values_list("name", flat=True).first()
        if taken or len(set(names)) < len(names):
            repeated = taken or next(name for name in names if names.count(name) > 1)
            raise Invalid({"name": f"Another job has the name {repeated!r}."})
