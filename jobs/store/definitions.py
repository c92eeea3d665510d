"""Validating the keywords that define a job, and turning them into its row's values."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cache, cached_property
from string import digits
from typing import Any

from django.conf import settings
from django.db.models import Q
from django.db.models.functions import Trim

from jobs.catalog import checks, commands
from jobs.catalog.queries import build_query, parse_query
from jobs.domain.access import Actor
from jobs.domain.errors import BadSchedule, Invalid
from jobs.domain.spellings import did_you_mean, nearest
from jobs.domain.states import BROADCAST_POOL, DEFAULT_POOL, SITE_MEMBER, SITE_STORE, When
from jobs.domain.zones import find_zone
from jobs.models import Calendar, Job, Member, Store
from jobs.reports.cluster import Cluster
from jobs.reports.store_commands import checks_of_command, commands_of_store
from jobs.store.facts import JobFacts, schedule_of
from jobs.store.keywords import KEYWORDS
from jobs.store.plans import ALWAYS_CHECK
from jobs.store.surroundings import not_a_store_command

EVERY_NODE_COMMAND = "AddBroadcastJob"
DEFAULTS = {
    name: Job._meta.get_field(name).default if Job._meta.get_field(name).has_default() else None  # type: ignore[union-attr]
    for name, _ in KEYWORDS.values()
    if name
}
_NOT_FOR_BROADCASTS = ("interval", "cron", "check", "retries", "after", "group", "calendar", "end", "paused")
_SITE_ONLY = ("member", "host", "pool", "group", "name")


@dataclass
class Definition:
    """`values` has only the Job fields that the keywords set."""

    values: dict[str, Any] = field(default_factory=dict)
    after: list[int] | None = None
    paused: bool | None = None
    warnings: list[str] = field(default_factory=list)


def facts_from(values: Mapping[str, Any], job_id: int = 0) -> JobFacts:
    return JobFacts(job_id, **{name: values[name] for name in JobFacts._fields[1:] if name in values})


class Validator:
    """Validates any number of definitions for one actor, looking each name up once.

    With `lenient`, as for imports, a command, check or pool that does not exist yet is only a warning.
    """

    def __init__(self, actor: Actor, now: datetime, *, lenient: bool = False) -> None:
        self.actor, self.now, self.lenient = actor, now, lenient
        self._store = cache(self._find_store)
        self._member = cache(find_member)
        self._calendar = cache(find_calendar)
        self._store_commands = cache(commands_of_store)
        self._command_checks = cache(checks_of_command)

    def validate(self, keywords: Mapping[str, Any], current: Mapping[str, Any] | None = None) -> Definition:
        """Raises Invalid or Forbidden. For a change, `current` has the job's fields; None clears a keyword."""
        given = _read(keywords)
        if given.pop("every_node", False):
            given |= _on_every_node(given)
        definition = Definition(
            {name: value for keyword, value in given.items() if (name := KEYWORDS[keyword][0])}
        )
        definition.paused = given.get("paused")
        values, errors = definition.values, dict[str, str]()
        for name, value in values.items():
            if value is None:
                values[name] = DEFAULTS[name]
        if current is None:
            values.setdefault("start", None)
            if values.get("store_id", SITE_STORE) != SITE_STORE or not self.actor.is_site_admin:
                values.setdefault("store_id", SITE_STORE)
            if given.get("member") is None:
                values["member_id"] = self.actor.member_id
        self._resolve_references(values, errors)
        before = current or DEFAULTS
        self._place_times(values, values.get("timezone", before["timezone"]))
        if errors:
            raise Invalid(errors)

        job = {**before, **values}
        changed = {name for name, value in values.items() if current is None or value != current[name]}
        self._check_rights(job, before, changed, is_new=current is None)
        if "after" in given:
            definition.after = self._upstreams(given["after"] or [], job["store_id"], errors)
            values["when"] = job["when"] = (job["when"] or When.SUCCESS.value) if definition.after else None
        elif job["when"] and not before["when"]:
            errors["when"] = "It applies only to a job that runs after others."
        if current is None or changed & {"command", "query", "store_id", "check_name"}:
            self._check_command(job, definition, errors)
        if "pool" in changed:
            self._check_pool(job, given, definition, errors, is_new=current is None)
        if not errors:
            self._check_schedule(job, changed, errors)
        if errors:
            raise Invalid(errors)
        return definition

    def _resolve_references(self, values: dict[str, Any], errors: dict[str, str]) -> None:
        finders: dict[str, Any] = {"store": self._store, "member": self._member, "calendar": self._calendar}
        for keyword, find in finders.items():
            name = f"{keyword}_id"
            if (reference := values.get(name, DEFAULTS[name])) != DEFAULTS[name]:
                if found := find(reference):
                    values[name] = found.id
                else:
                    errors[keyword] = f"There is no {keyword} {reference!r}."

    def _place_times(self, values: dict[str, Any], zone_name: str | None) -> None:
        if "start" in values and values["start"] is None:
            values["start"] = self.now
        for name in ("start", "end"):
            if isinstance(value := values.get(name), timedelta):
                values[name] = self.now + value
            elif value and not value.tzinfo:
                try:
                    values[name] = value.replace(
                        tzinfo=find_zone(zone_name or settings.TIME_ZONE)
                    ).astimezone(UTC)
                except BadSchedule as error:
                    raise Invalid({"timezone": str(error)}) from None

    def _check_rights(
        self, job: dict[str, Any], before: Mapping[str, Any], changed: set[str], is_new: bool
    ) -> None:
        self.actor.require(job["store_id"])
        if not self.actor.is_site_admin:
            free = {**before, "member_id": self.actor.member_id} if is_new else before
            for keyword in _SITE_ONLY:
                name = str(KEYWORDS[keyword][0])
                if (
                    name in changed
                    and job[name] != free[name]
                    and (name, job[name], free[name]) != ("pool", DEFAULT_POOL, None)
                ):
                    raise Invalid({keyword: f"Only a site administrator may set the {keyword}."})
        if not is_new and "store_id" in changed:
            raise Invalid({"store": "A job cannot move to another store. Duplicate it there instead."})

    def find_jobs(self, references: list[Any]) -> Iterable[tuple[Any, Any, int, str | None]]:
        """The id, name, store and pool of each job that `after` names."""
        ids = [reference for reference in references if isinstance(reference, int)]
        jobs = Job.objects.filter(Q(id__in=ids) | Q(name__in=set(references) - set(ids))).exclude(status="D")
        return jobs.values_list("id", "name", "store_id", "pool")

    def _upstreams(self, references: list[Any], store_id: int, errors: dict[str, str]) -> list[int]:
        known: dict[Any, int] = {}
        for job_id, name, store, pool in self.find_jobs(references) if references else ():
            # A store's page would show the other job, so only the site's jobs may wait for any store's.
            if store_id in (SITE_STORE, store) and pool != BROADCAST_POOL:
                known[job_id] = known[name] = job_id
        known.pop(None, None)
        if missing := [reference for reference in references if reference not in known]:
            errors["after"] = f"There is no job {missing[0]!r} that this one could run after."
        return sorted({known[reference] for reference in references if reference in known})

    def _check_command(self, job: dict[str, Any], definition: Definition, errors: dict[str, str]) -> None:
        name, store_id = job["command"], job["store_id"]
        if not name:
            errors["command"] = "A job needs a command."
            return
        if store_id != SITE_STORE and name not in self._store_commands(store_id):
            self._object(definition, errors, "command", not_a_store_command(name))
        elif command := commands().get(name):
            try:
                command.arguments(
                    parse_query(job["query"]), store_id, str(self._store(store_id)) if store_id else ""
                )
            except Invalid as invalid:
                if "command" in invalid.errors:
                    self._object(definition, errors, "command", invalid.errors["command"])
                else:
                    errors |= invalid.errors
        elif not any(name in node.commands for node in self._cluster.nodes):
            hint = (
                did_you_mean(name, commands())
                or " Define it with @command, in a module in SCHEDULER_MODULES."
            )
            self._object(definition, errors, "command", f"There is no command {name}.{hint}")

        check = facts_from(job).real_check if job["check_name"] else None
        if check and store_id != SITE_STORE and check != ALWAYS_CHECK:
            if check not in self._command_checks(store_id, name):
                message = f"{check} is not a check of {name}. A site administrator can tie it to the command."
                self._object(definition, errors, "check", message)
        elif check and check not in checks():
            self._object(
                definition, errors, "check", f"There is no check {check}.{did_you_mean(check, checks())}"
            )

    def _check_pool(
        self,
        job: dict[str, Any],
        given: dict[str, Any],
        definition: Definition,
        errors: dict[str, str],
        is_new: bool,
    ) -> None:
        pool = job["pool"]
        if pool == BROADCAST_POOL:
            if not is_new or job["store_id"] != SITE_STORE:
                errors["pool"] = "Only a new site job can be a broadcast."
            for keyword in filter(given.get, _NOT_FOR_BROADCASTS):
                errors[keyword] = (
                    "A broadcast runs once, now. To repeat one, make a job that runs on every node."
                )
        elif pool not in (None, DEFAULT_POOL) and pool not in (known := self._cluster.pool_names):
            # A pool needs no row, and its node may start later; so only a likely slip is refused.
            slip = nearest(pool, known, likeness=0.8)
            if slip and slip.rstrip(digits) != pool.rstrip(digits):
                self._object(definition, errors, "pool", f"There is no pool {pool}. Did you mean {slip}?")
            else:
                definition.warnings.append(f"There is no pool {pool}. The job waits until a node serves it.")

    def _check_schedule(self, job: dict[str, Any], changed: set[str], errors: dict[str, str]) -> None:
        if job["when"] and (job["cron"] or job["interval"]):
            errors["after"] = "A job runs either after other jobs or on a schedule, not both."
        elif job["end"] and job["end"] < job["start"]:
            errors["end"] = "The end is before the start."
        elif changed & {"cron", "interval", "start", "end", "calendar_id"} and (
            job["end"] or job["calendar_id"]
        ):
            keyword = "end" if job["end"] else "calendar"
            try:
                calendars = (
                    {job["calendar_id"]: self._calendar(job["calendar_id"])} if job["calendar_id"] else {}
                )
                if schedule_of(facts_from(job), calendars).first() is None:  # type: ignore[arg-type]
                    errors[keyword] = "The job would never run: it has no due time before its end."
            except BadSchedule as error:
                errors["calendar" if job["calendar_id"] else "cron"] = str(error)

    def _object(self, definition: Definition, errors: dict[str, str], keyword: str, message: str) -> None:
        if self.lenient:
            definition.warnings.append(message)
        else:
            errors[keyword] = message

    @cached_property
    def _cluster(self) -> Cluster:
        return Cluster(self.now)

    def _find_store(self, reference: int | str) -> Store | None:
        stores = Store.objects.alias(name=Trim("identifier"))
        store = first_match(stores, reference, "name__iexact")
        return store if store and self.actor.may_see(store.id) else None


def first_match(rows: Any, reference: int | str, by_name: str) -> Any:
    found = rows.filter(**{by_name: reference}).first() if isinstance(reference, str) else None
    if found is None and str(reference).removeprefix("-").isdecimal():
        found = rows.filter(id=int(reference)).first()
    return found


def find_member(reference: int | str) -> Member | None:
    login = Member._meta.get_field("user").related_model.USERNAME_FIELD  # type: ignore[union-attr]
    return (
        Member(id=SITE_MEMBER)
        if reference == SITE_MEMBER
        else first_match(Member.objects, reference, f"user__{login}")
    )


def find_calendar(reference: int | str) -> Calendar | None:
    return first_match(Calendar.objects, reference, "name__iexact")


def _read(keywords: Mapping[str, Any]) -> dict[str, Any]:
    given, errors = {}, {}
    for keyword, value in keywords.items():
        if keyword not in KEYWORDS:
            errors[str(keyword)] = f"A job has no such setting.{did_you_mean(str(keyword), KEYWORDS)}"
            continue
        try:
            given[keyword] = None if value is None or value == "" else KEYWORDS[keyword][1](value)
        except ValueError as error:
            message = str(error)
            errors[keyword] = (
                f"{message[0].upper()}{message[1:].removesuffix('.')}{'' if message[-1] == '?' else '.'}"
            )
    if errors:
        raise Invalid(errors)
    return given


def _on_every_node(given: dict[str, Any]) -> dict[str, Any]:
    """The command and parameters of a job that broadcasts the given ones each time it is due."""
    if not given.get("command"):
        raise Invalid({"command": "A job needs a command."})
    params = {"pathInfo": given["command"], "queryString": given.get("params")}
    return _read({"command": EVERY_NODE_COMMAND, "params": build_query(params)})
