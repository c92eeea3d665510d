"""Comparing a jobs file with the database, and validating what differs."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from jobs.domain.access import Actor
from jobs.domain.errors import Invalid
from jobs.domain.states import BROADCAST_POOL, SITE_STORE, JobStatus
from jobs.store import editing, revising
from jobs.store.definitions import Definition, Validator
from jobs.transfer.differences import Change, Difference
from jobs.transfer.files import Faults, Progress
from jobs.transfer.inventory import Fields, Inventory
from jobs.transfer.jobs_file import JobsFile
from jobs.transfer.references import References

_KEPT_UNLESS_GIVEN = ("start", "paused")
_READ_TOGETHER = ({"command", "params", "every_node"}, {"after", "when"})


def set_name(value: Any) -> str | None:
    return editing.read(set=(editing.optional_text(200), value))["set"] or None


class _FileValidator(Validator):
    """Lets `after` name jobs that the file has yet to add. So `Definition.after` holds names, not ids."""

    jobs: dict[Any, tuple[str, int | None, int, None]]

    def find_jobs(self, references: list[Any]) -> Iterator[tuple[Any, Any, int, str | None]]:
        return (self.jobs[reference] for reference in references if reference in self.jobs)

    def store_id(self, reference: object) -> int:
        store = self._store(reference) if isinstance(reference, int | str) else None
        return store.id if store else SITE_STORE


class Comparison:
    def __init__(self, file: JobsFile, job_set: str | None, actor: Actor, now: datetime) -> None:
        self.file, self.job_set, self.actor, self.now = file, job_set, actor, now
        self.difference, self.faults = Difference(), Faults()
        self.references = References(actor, self.difference)
        for section, provide in self.references.sections.items():
            for name, table in file.sections[section].items():
                try:
                    provide(name, table)
                except Invalid as invalid:
                    self._blame(section, name, invalid)
        self.faults.stop_if_any()
        self.inventory = Inventory()
        self.tables = file.sections["jobs"]
        self.matches = self._match()
        self.names = self.inventory.names | {job["id"]: name for name, job in self.matches.items()}
        self.new: list[Definition] = []
        self.edits: list[tuple[str, Definition, dict[str, Any], dict[str, Any]]] = []
        self.revisions: list[revising.Revision] = []

    def compare(self, lenient: bool, progress: Progress) -> None:
        validator = self._validator()
        for done, (name, table) in enumerate(self.tables.items()):
            progress("Comparing", done, len(self.tables))
            validator.lenient = lenient or table.get("paused") is True
            try:
                definition = self._compare(name, table, validator)
            except Invalid as invalid:
                self._blame("jobs", name, invalid)
            else:
                for warning in definition.warnings:
                    self.difference.warn(warning, name)
        self.faults.stop_if_any()

    def settle_leftovers(self, prune: bool) -> None:
        matched = {job["id"] for job in self.matches.values()}
        for job_id, job in self.inventory.jobs.items() if self.job_set else ():
            if job["job_set"] == self.job_set and job_id not in matched:
                if prune:
                    self.revisions.append(revising.deletion(job))
                else:
                    self.difference.kept.append(self.names[job_id])
        if pruned := {self.names[each.job["id"]] for each in self.revisions}:
            for name, upstreams in self._upstream_names().items():
                if name not in pruned and (needed := pruned.intersection(upstreams)):
                    message = f"It runs after {min(needed)}, which pruning would delete."
                    self._blame("jobs", name, Invalid({"after": message}))
            self.faults.stop_if_any()

    def _match(self) -> dict[str, Fields]:
        """The job that each table stands for: the one of that name, or else the one it was exported from."""
        named = self.inventory.named
        matches = {name: named[name] for name in self.tables if name in named}
        taken = {job["id"] for job in matches.values()}
        for name, table in self.tables.items():
            job = name not in matches and "origin" in table and self.inventory.find_origin(table["origin"])
            if job and job["id"] not in taken:
                matches[name] = job
                taken.add(job["id"])
        return matches

    def _validator(self) -> _FileValidator:
        validator = _FileValidator(self.actor, self.now)
        validator.jobs = {}
        for job_id, job in self.inventory.jobs.items():
            name = self.names[job_id]
            validator.jobs[job_id] = validator.jobs[name] = (name, job_id, job["store_id"], None)
        for name, table in self.tables.items():
            if name not in self.matches:
                store = self._resolved(table).get("store") if "store" in table else None
                validator.jobs[name] = (name, None, validator.store_id(store), None)
        return validator

    def _compare(self, name: str, table: dict[str, Any], validator: Validator) -> Definition:
        table = dict(table)
        table.pop("origin", None)
        job_set = set_name(table.pop("set")) if "set" in table else self.job_set
        if "name" in table or not name or name != name.strip():
            raise Invalid(
                {"name": "A job's name is that of its table, [jobs.NAME], with no blanks around it."}
            )
        if str(table.get("pool")).strip().lower() == BROADCAST_POOL:
            raise Invalid({"pool": "A file cannot hold a broadcast. Use every_node = true."})
        if (job := self.matches.get(name)) is None:
            definition = validator.validate({**self._resolved(table), "name": name})
            definition.values["job_set"] = job_set
            self.new.append(definition)
            self.difference.changes.append(Change("add", "job", name, {}, table))
            return definition
        if job_set and job["job_set"] not in (None, job_set):
            raise Invalid({"": f"The set {job['job_set']} has a job of this name. Choose another name."})
        old = self.inventory.table(job)
        new = _differing(old, table)
        if name != self.inventory.names[job["id"]]:
            old["name"], new["name"] = job["name"], name
        if not new:
            self.difference.unchanged += 1
            return Definition()
        definition = validator.validate(self._resolved(new), job)
        self.edits.append((name, definition, old, new))
        return definition

    def _resolved(self, table: dict[str, Any]) -> dict[str, Any]:
        declared = self.references.ids
        return table | {
            key: declared[key].get(str(table[key]), table[key])
            for key in table.keys() & declared
            if table[key]
        }

    def _upstream_names(self) -> dict[str, Any]:
        """What each job will run after."""
        jobs = self.inventory.jobs.values()
        found: dict[str, Any] = {
            self.names[job["id"]]: [self.names[each] for each in job["after"]]
            for job in jobs
            if job["after"] and job["status"] != JobStatus.ENDED
        }
        found |= {name: each.after for name, each, *_ in self.edits if each.after is not None}
        return found | {each.values["name"]: each.after for each in self.new if each.after}

    def _blame(self, section: str, name: str, invalid: Invalid) -> None:
        for key, message in invalid.errors.items():
            self.faults.add(self.file.places.of(section, name, key), message)


def _differing(old: dict[str, Any], table: dict[str, Any]) -> dict[str, Any]:
    """The keywords that are spelt differently. Only they are validated, so an export always applies."""
    keys = {key for key, value in table.items() if old.get(key) != value}
    keys |= {key for key in old if key not in table and key not in _KEPT_UNLESS_GIVEN}
    for together in _READ_TOGETHER:
        if keys & together:
            keys |= together
    return {key: table.get(key) for key in (*table, *sorted(keys - table.keys())) if key in keys}
