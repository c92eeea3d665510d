"""Making the database agree with a jobs file, in one transaction."""

from typing import Any

from django.db import transaction

from jobs.domain.access import Actor
from jobs.domain.errors import Refused
from jobs.store import revising
from jobs.store.defining import insert_jobs
from jobs.store.definitions import Definition
from jobs.store.dependencies import count_ended_upstreams
from jobs.store.keywords import KEYWORDS
from jobs.store.rows import BATCH, batches
from jobs.store.transactions import Wake, writing
from jobs.transfer.comparing import Comparison, set_name
from jobs.transfer.differences import Change, Difference
from jobs.transfer.files import BadFile, Fault, Progress, silent
from jobs.transfer.jobs_file import JobsFile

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
    job_set = set_name(job_set or file.job_set)
    if prune and not job_set:
        raise Refused('Pruning needs a named set. Put set = "NAME" at the top of the file, or give --set.')
    with writing(Wake.RUNS) as now, transaction.atomic():
        found = Comparison(file, job_set, actor, now)
        found.compare(lenient, progress)
        found.settle_leftovers(prune)
        _save(found, progress)
        transaction.set_rollback(dry_run)
    return found.difference


def _save(found: Comparison, progress: Progress) -> None:
    ids = {name: job_id for job_id, name in found.names.items()}
    follows = {each.values["name"]: each.after for each in found.new if each.after}
    for done, batch in enumerate(batches(found.new)):
        progress("Adding", done * BATCH, len(found.new))
        unlinked = [Definition(each.values, paused=each.paused) for each in batch]
        added = insert_jobs(unlinked, found.actor, found.now, skip_backlog=True)
        ids.update(zip((each.values["name"] for each in batch), added, strict=True))
    links = {ids[name]: [ids[str(each)] for each in after] for name, after in follows.items()}
    deletions = [Change("delete", "job", found.names[each.job["id"]], {}, {}) for each in found.revisions]
    for name, definition, old, new in found.edits:
        if definition.after is not None:
            definition.after = sorted(ids[str(each)] for each in definition.after)
        if not (revision := revising.revision(found.matches[name], definition, found.now)):
            found.difference.unchanged += 1
            continue
        found.revisions.append(revision)
        if revision.after is not None:
            links[ids[name]] = revision.after
        found.difference.changes.append(_change(name, revision, old, new))
    found.difference.changes += deletions
    found.revisions.sort(key=lambda each: each.job["id"])
    for done, revisions in enumerate(batches(found.revisions)):
        progress("Changing", done * BATCH, len(found.revisions))
        revising.revise_jobs(revisions, found.actor, found.now)
    _link(found, links, ids)
    for followers in batches([ids[name] for name in follows]):
        count_ended_upstreams(followers, found.now)


def _link(found: Comparison, links: dict[int, list[int]], ids: dict[str, int]) -> None:
    try:
        revising.link_jobs(links, found.now)
    except revising.Cycle as cycle:
        names = {job_id: name for name, job_id in ids.items()}
        ring = [names.get(job_id, str(job_id)) for job_id in cycle.job_ids[:20]]
        place = found.file.places.of("jobs", ring[0], "after")
        raise BadFile([Fault(place, f"That would make a cycle: {' after '.join(ring)}.")]) from None


def _change(name: str, revision: revising.Revision, old: dict[str, Any], new: dict[str, Any]) -> Change:
    fields = {*revision.values, *(["after"] if revision.after is not None else [])}
    if fields & {"command", "query"}:  # With every_node, either keyword lands in either field.
        fields |= {"command", "query"}
    shown = {key: value for key, value in new.items() if _FIELD_OF[key] in fields and value != old.get(key)}
    return Change("change", "job", name, {key: old.get(key) for key in shown}, shown)
