"""What can be wrong with a job whose keywords are each well formed."""

from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from enum import Enum, auto
from functools import cache, cached_property
from string import digits
from typing import Any, NamedTuple

from jobs.catalog import checks, commands
from jobs.catalog.queries import parse_query
from jobs.domain.errors import BadSchedule, Invalid
from jobs.domain.spellings import did_you_mean, nearest
from jobs.domain.states import BROADCAST_POOL, DEFAULT_POOL, EVERY_NODE_COMMAND, PLANNED_STATUSES, SITE_STORE
from jobs.models import Calendar, Dependency, Store
from jobs.reports.cluster import Cluster
from jobs.reports.store_commands import checks_of_command, commands_of_store
from jobs.store.facts import JobFacts, schedule_of
from jobs.store.plans import ALWAYS_CHECK
from jobs.store.surroundings import not_a_store_command

Fields = Mapping[str, Any]
SENDS_ONLY = "Its run ends as soon as the broadcast is sent, so no job can run after it."
_NOT_FOR_BROADCASTS = {"interval", "cron", "calendar", "end", "after", "every_node"}
_NOT_FOR_BROADCASTS |= {"check", "retries", "group", "paused"}
_TIMING = {"cron", "interval", "start", "end", "calendar_id", "timezone"}


class Weight(Enum):
    ERROR = auto()
    MISSING = auto()  # It names something that does not exist yet.
    WARNING = auto()


class Objection(NamedTuple):
    keyword: str
    message: str
    weight: Weight = Weight.ERROR


def facts_from(values: Fields, job_id: int = 0) -> JobFacts:
    return JobFacts(job_id, **{name: values[name] for name in JobFacts._fields[1:] if name in values})


class Critic:
    """Finds objections to any number of jobs, looking each thing up once."""

    def __init__(self, now: datetime) -> None:
        self._now = now

    def objections(self, job: Fields, given: Fields, changed: set[str], is_new: bool) -> Iterator[Objection]:
        """`job` has every field, `given` the keywords, and `changed` the names of the fields that differ."""
        if not job["command"]:
            yield Objection("command", "A job needs a command.")
        elif changed & {"command", "query", "store_id", "check_name"}:
            yield from self._to_command(job)
            if job["check_name"] and (check := facts_from(job).real_check):
                yield from self._to_check(job, check)
        if job["command"] == EVERY_NODE_COMMAND and changed & {"command", "retries"}:
            yield from _to_every_node(job)
        if "pool" in changed and job["pool"] == BROADCAST_POOL:
            yield from _to_broadcast(job, given, is_new)
        elif "pool" in changed and job["pool"] not in (None, DEFAULT_POOL):
            yield from _to_pool(job["pool"], self._cluster.pool_names)
        if job["when"] and (job["cron"] or job["interval"]) and changed & {"when", "cron", "interval"}:
            yield Objection("after", "A job runs either after other jobs or on a schedule, not both.")
        elif job["end"] and job["end"] < job["start"]:
            yield Objection("end", "The end is before the start.")
        elif (job["end"] or job["calendar_id"]) and changed & _TIMING:
            yield from self._to_times(job)

    def _to_command(self, job: Fields) -> Iterator[Objection]:
        name, store_id = job["command"], job["store_id"]
        if store_id != SITE_STORE and name not in self._look_up(commands_of_store, store_id):
            yield Objection("command", not_a_store_command(name), Weight.MISSING)
        elif command := commands().get(name):
            store_name = self._look_up(_store_name, store_id) if store_id else ""
            try:
                command.arguments(parse_query(job["query"]), store_id, store_name)
            except Invalid as invalid:
                for keyword, message in invalid.errors.items():
                    yield Objection(
                        keyword, message, Weight.MISSING if keyword == "command" else Weight.ERROR
                    )
        elif not any(name in node.commands for node in self._cluster.nodes):
            remedy = " Define it with @command, in a module in SCHEDULER_MODULES."
            hint = did_you_mean(name, commands()) or remedy
            yield Objection("command", f"There is no command {name}.{hint}", Weight.MISSING)

    def _to_check(self, job: Fields, check: str) -> Iterator[Objection]:
        name, store_id = job["command"], job["store_id"]
        needs_tie = store_id != SITE_STORE and check != ALWAYS_CHECK
        if needs_tie and check not in self._look_up(checks_of_command, store_id, name):
            message = f"{check} is not a check of {name}. A site administrator can tie it to the command."
            yield Objection("check", message, Weight.MISSING)
        elif check not in checks():
            yield Objection(
                "check", f"There is no check {check}.{did_you_mean(check, checks())}", Weight.MISSING
            )

    def _to_times(self, job: Fields) -> Iterator[Objection]:
        calendars = self._look_up(_calendars, job["calendar_id"]) if job["calendar_id"] else {}
        try:
            if schedule_of(facts_from(job), calendars).first() is None:
                message = "The job would never run: it has no due time before its end."
                yield Objection("end" if job["end"] else "calendar", message)
        except BadSchedule as error:
            yield Objection("calendar" if job["calendar_id"] else "cron", str(error))

    @cached_property
    def _look_up(self) -> Any:
        return cache(lambda query, *arguments: query(*arguments))

    @cached_property
    def _cluster(self) -> Cluster:
        return Cluster(self._now)


def _to_broadcast(job: Fields, given: Fields, is_new: bool) -> Iterator[Objection]:
    if not is_new or job["store_id"] != SITE_STORE:
        yield Objection("pool", "Only a new site job can be a broadcast.")
    for keyword in sorted(filter(given.get, _NOT_FOR_BROADCASTS)):
        yield Objection(
            keyword, "A broadcast runs once, now. To repeat one, make a job that runs on every node."
        )


def _to_every_node(job: Fields) -> Iterator[Objection]:
    if job["retries"]:
        message = "Retries apply to sending the broadcast. A failure on a node is mailed, and not retried."
        yield Objection("retries", message, Weight.WARNING)
    if "id" in job:  # A new job has no followers.
        followers = Dependency.objects.filter(job__status__in=PLANNED_STATUSES, upstream_id=job["id"])
        if follower := followers.values_list("job_id", flat=True).first():
            yield Objection("every_node", f"Job {follower} runs after this one. {SENDS_ONLY}")


def _to_pool(pool: str, known: Collection[str]) -> Iterator[Objection]:
    """A pool needs no row, and its node may start later; so only a likely slip is refused."""
    if pool in known:
        return
    slip = nearest(pool, known, likeness=0.8)
    if slip and slip.rstrip(digits) != pool.rstrip(digits):
        yield Objection("pool", f"There is no pool {pool}. Did you mean {slip}?", Weight.MISSING)
    else:
        yield Objection(
            "pool", f"There is no pool {pool}. The job waits until a node serves it.", Weight.WARNING
        )


def _store_name(store_id: int) -> str:
    return str(Store.objects.filter(id=store_id).first() or "")


def _calendars(calendar_id: int) -> dict[int, Calendar]:
    return Calendar.objects.in_bulk([calendar_id])
