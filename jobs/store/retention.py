"""Asking for history to be removed, once or every day. A `CleanJob` job does the work."""

from dataclasses import replace
from typing import Any

from jobs.domain.access import Actor, Role
from jobs.domain.errors import Invalid
from jobs.domain.spellings import count_of
from jobs.domain.states import SITE_STORE
from jobs.models import Job, Store
from jobs.reports.retention import CLEAN_COMMAND, days_kept, keeper_name, keeper_of
from jobs.store import audit, control, editing
from jobs.store.defining import change_job, create_job
from jobs.store.keywords import whole_number
from jobs.store.transactions import writing

MOST_DAYS = 36_500


def remove_records(
    before: Any, actor: Actor, *, store_id: int | None = None, job_id: int | None = None
) -> int:
    """Schedule the removal of what ended before a time, in one store or with None in all. Returns the job."""
    as_site = _as_site(actor, store_id)
    with writing() as now:
        scope = _scope_in_words(store_id)
        if (cut_off := editing.read_instant("before", before, now)) > now:
            raise Invalid({"before": "The cut-off is in the future."})
        jobs = Job.objects.all() if store_id is None else Job.objects.filter(store_id=store_id)
        if job_id is not None and not jobs.filter(id=job_id).exists():
            raise Invalid({"job": f"There is no job {job_id}."})
        params = {"endTime": cut_off, "storeId": store_id, "jobId": job_id}
        details = {"before": cut_off, "job": job_id}
        audit.record(actor, "ask to remove records", "history", store_id=store_id or SITE_STORE, new=details)
        return create_job(
            {"command": CLEAN_COMMAND, "params": params, "title": f"Remove records{scope}"}, as_site
        )


def keep_days(days: Any, actor: Actor, *, store_id: int | None = None) -> int | None:
    """Create or update the one daily job that removes older history, and return it. None keeps everything."""
    as_site = _as_site(actor, store_id)
    days = None if days is None else editing.read(days=(whole_number(1, MOST_DAYS), days))["days"]
    with writing():
        editing.take_turns()
        scope, job = _scope_in_words(store_id), keeper_of(store_id)
        if (old := days_kept(job)) != days:
            values = {"old": {"days": old}, "new": {"days": days}}
            audit.record(actor, "keep history", "history", store_id=store_id or SITE_STORE, **values)
        if days is None:
            if job:
                control.delete(job.id, as_site)
            return None
        keywords = {
            "command": CLEAN_COMMAND,
            "params": {"days": days, "storeId": store_id},
            "title": f"Keep {count_of(days, 'day')} of history{scope}",
        }
        if job is None:
            return create_job({**keywords, "name": keeper_name(store_id), "cron": "0 3 * * *"}, as_site)
        change_job(job.id, {**keywords, "paused": False}, as_site)
        return job.id


def _as_site(actor: Actor, store_id: int | None) -> Actor:
    """`CleanJob` is a site job even for one store, so its administrator needs no SCHCMD row for it."""
    actor.require(store_id or SITE_STORE)
    return replace(actor, roles={SITE_STORE: Role.ADMINISTRATOR})


def _scope_in_words(store_id: int | None) -> str:
    return "" if store_id is None else f" ({editing.lock(Store, store_id, 'store')!s:.200})"
