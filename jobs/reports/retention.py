"""The daily job behind "keep N days"."""

from jobs.catalog.queries import parse_query
from jobs.domain.states import ACTIVE_STATUSES
from jobs.models import Job

CLEAN_COMMAND = "CleanJob"


def keeper_name(store_id: int | None) -> str:
    return "keep-history" if store_id is None else f"keep-history-of-store-{store_id}"


def keeper_of(store_id: int | None) -> Job | None:
    """The job for one store, or with None the one for all."""
    return Job.objects.filter(name=keeper_name(store_id)).first()


def days_kept(keeper: Job | None) -> int | None:
    """None if nothing removes history."""
    days = parse_query(keeper.query).get("days") if keeper and keeper.status in ACTIVE_STATUSES else None
    return int(days) if isinstance(days, str) and days.isdecimal() else None
