"""Jobs as a TOML file that `applying` reads."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from jobs.domain.errors import NotFound
from jobs.domain.spellings import did_you_mean
from jobs.domain.states import SITE_MEMBER, SITE_STORE
from jobs.models import Calendar, Member, Store
from jobs.store.objections import facts_from
from jobs.transfer.files import Progress, silent
from jobs.transfer.inventory import Fields, Inventory
from jobs.transfer.toml_text import toml_table, toml_value


def export_jobs(job_set: str | None = None, progress: Progress = silent) -> Iterator[str]:
    """The file, a paragraph at a time: every job, or those that one set made, and what they refer to."""
    inventory = Inventory()
    jobs = [job for job in inventory.jobs.values() if job_set in (None, job["job_set"])]
    if job_set is not None:
        if not jobs:
            sets = {job["job_set"] for job in inventory.jobs.values() if job["job_set"]}
            raise NotFound(f"No job belongs to the set {job_set}.{did_you_mean(job_set, sets)}")
        yield f"set = {toml_value(job_set)}\n"
    for section, keyword, tables in (
        ("calendars", "calendar", _calendars(jobs)),
        ("stores", "store", _stores(jobs)),
        ("members", "member", _members(jobs)),
    ):
        for row_id, table in tables.items():
            yield toml_table(section, str(inventory.labels[keyword].get(row_id, row_id)), table)
    for done, job in enumerate(jobs):
        progress("Exporting", done, len(jobs))
        table = inventory.table(job)
        if job["job_set"] and not job_set:
            table["set"] = job["job_set"]
        if not job["name"]:
            table["origin"] = inventory.origin(job)
        yield toml_table("jobs", inventory.names[job["id"]], table)


def _calendars(jobs: list[Fields]) -> dict[int, dict[str, Any]]:
    used = {job["calendar_id"] for job in jobs}
    return {
        calendar.id: {
            name: text for name in ("country", "dates", "windows") if (text := getattr(calendar, name))
        }
        for calendar in Calendar.objects.order_by("id")
        if calendar.id in used
    }


def _stores(jobs: list[Fields]) -> dict[int, dict[str, Any]]:
    used: dict[int, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for job in jobs:
        if job["store_id"] != SITE_STORE:
            check = job["check_name"] and facts_from(job).real_check
            used[job["store_id"]][job["command"]].update([check] if check else [])
    return {
        store_id: {
            "id": store_id,
            "commands": {name: sorted(checks) for name, checks in used[store_id].items()},
        }
        for store_id in Store.objects.order_by("id").values_list("id", flat=True)
        if store_id in used
    }


def _members(jobs: list[Fields]) -> dict[int, dict[str, Any]]:
    used = {job["member_id"] for job in jobs} - {SITE_MEMBER}
    members = Member.objects.select_related("user").in_bulk(used)
    return {row.id: {"email": row.address} if row.address else {} for _, row in sorted(members.items())}
