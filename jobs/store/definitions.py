"""Validating the keywords that define a job, and turning them into its row's values."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any

from django.conf import settings
from django.db.models import Q

from jobs.catalog.queries import parse_query
from jobs.domain.access import Actor
from jobs.domain.errors import BadSchedule, Forbidden, Invalid
from jobs.domain.states import BROADCAST_POOL, DEFAULT_POOL, EVERY_NODE_COMMAND, SITE_STORE, JobStatus, When
from jobs.domain.zones import find_zone
from jobs.models import Job, Store
from jobs.store.keywords import KEYWORDS, read_keywords
from jobs.store.objections import Critic, Weight
from jobs.store.references import find_calendar, find_member, find_store

DEFAULTS = {
    name: Job._meta.get_field(name).default if Job._meta.get_field(name).has_default() else None  # type: ignore[union-attr]
    for name, _ in KEYWORDS.values()
    if name
}
_SITE_ONLY = ("member", "host", "pool", "group", "name")


@dataclass
class Definition:
    """`values` has only the Job fields that the keywords set."""

    values: dict[str, Any] = field(default_factory=dict)
    after: list[int] | None = None
    paused: bool | None = None
    warnings: list[str] = field(default_factory=list)

    def differing_from(self, before: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in self.values.items() if value != before.get(name)}


class Validator:
    """Validates any number of definitions for one actor, looking each name up once.

    With `lenient`, as for imports, a command, check or pool that does not exist yet is only a warning.
    """

    def __init__(self, actor: Actor, now: datetime, *, lenient: bool = False) -> None:
        self.actor, self.now, self.lenient = actor, now, lenient
        self._store = cache(self._find_store)
        self._member = cache(find_member)
        self._calendar = cache(find_calendar)
        self._jobs = cache(lambda *references: list(self.find_jobs(list(references))))
        self._critic = Critic(now)

    def validate(self, keywords: Mapping[str, Any], current: Mapping[str, Any] | None = None) -> Definition:
        """Raises Invalid or Forbidden. For a change, `current` has the job's fields. None clears one."""
        given, before, is_new = read_keywords(keywords), current or DEFAULTS, current is None
        if "every_node" in given or before["command"] == EVERY_NODE_COMMAND:
            given |= _for_every_node(given, before)
        values = self._field_values(given, before, is_new)
        job, errors = {**before, **values}, dict[str, str]()
        changed = {name for name, value in values.items() if is_new or value != before[name]}
        self._check_rights(job, before, changed, is_new)

        definition = Definition(values, paused=given.get("paused"))
        if "after" in given:
            definition.after = self._upstreams(given["after"] or [], job["store_id"], errors)
            values["when"] = job["when"] = (job["when"] or When.SUCCESS.value) if definition.after else None
        elif before["when"] and not job["when"]:
            values["when"] = job["when"] = When.SUCCESS.value
        elif job["when"] and not before["when"]:
            errors["when"] = "It applies only to a job that runs after others."
        for keyword, message, weight in self._critic.objections(job, given, changed, is_new):
            if weight is Weight.WARNING or (weight is Weight.MISSING and self.lenient):
                definition.warnings.append(message)
            else:
                errors.setdefault(keyword, message)
        if errors:
            raise Invalid(errors)
        return definition

    def _field_values(self, given: dict[str, Any], before: Mapping[str, Any], is_new: bool) -> dict[str, Any]:
        """The Job fields that the keywords set, with ids for names and instants for times."""
        values = {
            name: DEFAULTS[name] if value is None else value
            for keyword, value in given.items()
            if (name := KEYWORDS[keyword][0])
        }
        if is_new:
            values.setdefault("start", None)
            if given.get("member") is None:
                values["member_id"] = self.actor.member_id
        self._resolve_references(values)
        self._place_times(values, values.get("timezone", before["timezone"]))
        return values

    def _resolve_references(self, values: dict[str, Any]) -> None:
        errors = {}
        finders: dict[str, Any] = {"store": self._store, "member": self._member, "calendar": self._calendar}
        for keyword, find in finders.items():
            name = f"{keyword}_id"
            if (reference := values.get(name, DEFAULTS[name])) != DEFAULTS[name]:
                if found := find(reference):
                    values[name] = found.id
                elif keyword in _SITE_ONLY and not self.actor.is_site_admin:
                    raise _site_only(keyword)  # As for one that exists, so that names cannot be probed.
                else:
                    errors[keyword] = f"There is no {keyword} {reference!r}."
        if errors:
            raise Invalid(errors)

    def _place_times(self, values: dict[str, Any], zone_name: str | None) -> None:
        if "start" in values and values["start"] is None:
            values["start"] = self.now
        for name in ("start", "end"):
            if isinstance(value := values.get(name), timedelta):
                values[name] = self.now + value
            elif value and not value.tzinfo:
                try:
                    zone = find_zone(zone_name or settings.TIME_ZONE)
                except BadSchedule as error:
                    raise Invalid({"timezone": str(error)}) from None
                values[name] = value.replace(tzinfo=zone).astimezone(UTC)

    def _check_rights(
        self, job: dict[str, Any], before: Mapping[str, Any], changed: set[str], is_new: bool
    ) -> None:
        if is_new and job["store_id"] == SITE_STORE and not self.actor.sees_site:
            raise Forbidden("Name the job's store. Only a site administrator may schedule a site job.")
        self.actor.require(job["store_id"])
        if not self.actor.is_site_admin:
            allowed = {**before, "member_id": self.actor.member_id} if is_new else before
            for keyword in _SITE_ONLY:
                name = str(KEYWORDS[keyword][0])
                usual = DEFAULT_POOL if keyword == "pool" else None
                if name in changed and (job[name] or usual) != (allowed[name] or usual):
                    raise _site_only(keyword)
        if not is_new and "store_id" in changed:
            raise Invalid({"store": "A job cannot move to another store. Duplicate it there instead."})

    def find_jobs(self, references: list[Any]) -> Iterable[tuple[Any, Any, int, str | None]]:
        """The id, name, store and pool of each job that `after` names."""
        ids = [reference for reference in references if isinstance(reference, int)]
        jobs = Job.objects.filter(Q(id__in=ids) | Q(name__in=set(references) - set(ids))).exclude(
            status=JobStatus.DELETED
        )
        return jobs.values_list("id", "name", "store_id", "pool")

    def _upstreams(self, references: list[Any], store_id: int, errors: dict[str, str]) -> list[int]:
        known: dict[Any, int] = {}
        for job_id, name, store, pool in self._jobs(*references) if references else ():
            # A store's page would show the other job, so only the site's jobs may wait for any store's.
            if store_id in (SITE_STORE, store) and pool != BROADCAST_POOL:
                known[job_id] = known[name] = job_id
        known.pop(None, None)
        if missing := [reference for reference in references if reference not in known]:
            errors["after"] = f"There is no job {missing[0]!r} that this one could run after."
        return sorted({known[reference] for reference in references if reference in known})

    def _find_store(self, reference: int | str) -> Store | None:
        store = find_store(reference)
        return store if store and self.actor.may_see(store.id) else None


def _site_only(keyword: str) -> Invalid:
    return Invalid({keyword: f"Only a site administrator may set the {keyword}."})


def _for_every_node(given: dict[str, Any], before: Mapping[str, Any]) -> dict[str, Any]:
    """The command and parameters to store. A job that runs on every node wraps its own in AddBroadcastJob."""
    wrapped = parse_query(before["query"]) if before["command"] == EVERY_NODE_COMMAND else {}
    if "every_node" not in given and (
        "command" in given or "params" not in given or "pathInfo" in parse_query(given["params"])
    ):
        return {}  # It says nothing of them, or gives them as they are to be stored.
    own = {
        "command": given.get("command", wrapped.get("pathInfo", before["command"])),
        "params": given.get("params", wrapped.get("queryString") if wrapped else before["query"]),
    }
    if not given.get("every_node", True):
        return read_keywords(own) if wrapped else {}
    if not own["command"]:
        raise Invalid({"command": "A job needs a command."})
    params = {"pathInfo": own["command"], "queryString": own["params"]}
    return read_keywords({"command": EVERY_NODE_COMMAND, "params": params})
