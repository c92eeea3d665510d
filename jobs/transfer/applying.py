"""Making the database agree with a jobs file, in one transaction."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.db import transaction

from jobs.domain.access import Actor
from jobs.domain.errors import Invalid, Refused
from jobs.domain.states import BROADCAST_POOL, SITE_STORE, JobStatus
from jobs.store import editing, revising
from jobs.store.defining import insert_jobs
from jobs.store.definitions import Definition, Validator
from jobs.store.keywords import KEYWORDS
from jobs.store.rows import batches
from jobs.store.transactions import Wake, writing
from jobs.transfer.differences import Change, Difference
from jobs.transfer.files import BadFile, Fault, Faults, Progress, silent
from jobs.transfer.inventory import Fields, Inventory
from jobs.transfer.jobs_file import JobsFile
from jobs.transfer.references import References

_KEPT_UNLESS_GIVEN = ("start", "paused")
_READ_TOGETHER = ({"command", "params", "every_node"}, {"after", "when"})
_FIELD_OF = {keyword: field for keyword, (field, _) in KEYWORDS.items()} | {
    "paused": "status",
    "after": "after",
    "every_node": "command",
}


def apply_file(
    data: bytes,
    actor: Actor,
    *,
    job_set: str | None = None,
    prune: bool = False,
    lenient: bool = False,
    dry_run: bool = False,
    progress: Progress = silent,
) -> Difference:
    """Raises BadFile. With `lenient`, or in a paused job, an unknown command is only a warning."""
    actor.require()
    progress("Reading", 0, 1)
    file = JobsFile(data)
    job_set = _set_name(job_set or file.job_set)
    if prune and not job_set:
        raise Refused('Pruning needs a named set. Put set = "NAME" at the top of the file, or give --set.')
    with writing(Wake.RUNS) as now, transaction.atomic():
        application = _Application(file, job_set, actor, now)
        application.compare(lenient, progress)
        application.settle_leftovers(prune)
        application.save(progress)
        transaction.set_rollback(dry_run)
    return application.difference


def _set_name(value: Any) -> str | None:
    return editing.read(set=(editing.optional_text(200), value))["set"] or None


class _FileValidator(Validator):
    """Lets `after` name jobs that the file has yet to add. So `Definition.after` holds names, not ids."""

    jobs: dict[Any, tuple[str, int | None, int, None]]

    def find_jobs(self, references: list[Any]) -> Iterator[tuple[Any, Any, int, str | None]]:
        return (self.jobs[reference] for reference in references if reference in self.jobs)

    def store_id(self, reference: object) -> int:
        store = self._store(reference) if isinstance(reference, int | str) else None
        return store.id if store else SITE_STORE


class _Application:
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

    def save(self, progress: Progress) -> None:
        ids = {name: job_id for job_id, name in self.names.items()}
        follows = {each.values["name"]: each.after for each in self.new if each.after}
        for done, batch in enumerate(batches(self.new)):
            progress("Adding", done * len(batch), len(self.new))
            unlinked = [Definition(each.values, paused=each.paused) for each in batch]
            added = insert_jobs(unlinked, self.actor, self.now, skip_backlog=True)
            ids.update(zip((each.values["name"] for each in batch), added, strict=True))
        links = {ids[name]: [ids[each] for each in after] for name, after in follows.items()}
        deletions = [Change("delete", "job", self.names[each.job["id"]], {}, {}) for each in self.revisions]
        for name, definition, old, new in self.edits:
            if definition.after is not None:
                definition.after = sorted(ids[str(each)] for each in definition.after)
            if not (revision := revising.revision(self.matches[name], definition, self.now)):
                self.difference.unchanged += 1
                continue
            self.revisions.append(revision)
            if revision.after is not None:
                links[ids[name]] = revision.after
            self.difference.changes.append(_change(name, revision, old, new))
        self.difference.changes += deletions
        self.revisions.sort(key=lambda each: each.job["id"])
        for done, revisions in enumerate(batches(self.revisions)):
            progress("Changing", done * len(revisions), len(self.revisions))
            revising.revise_jobs(revisions, self.actor, self.now)
        try:
            revising.link_jobs(links, self.now)
        except revising.Cycle as cycle:
            names = {job_id: name for name, job_id in ids.items()}
            ring = [names.get(job_id, str(job_id)) for job_id in cycle.job_ids[:20]]
            place = self.file.places.of("jobs", ring[0], "after")
            raise BadFile([Fault(place, f"That would make a cycle: {' after '.join(ring)}.")]) from None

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
        job_set = _set_name(table.pop("set")) if "set" in table else self.job_set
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


def _change(name: str, revision: revising.Revision, old: dict[str, Any], new: dict[str, Any]) -> Change:
    fields = {*revision.values, *(["after"] if revision.after is not None else [])}
    if fields & {"command", "query"}:  # With every_node, either keyword lands in either field.
        fields |= {"command", "query"}
    shown = {key: value for key, value in new.items() if _FIELD_OF[key] in fields and value != old.get(key)}
    return Change("change", "job", name, {key: old.get(key) for key in shown}, shown)
