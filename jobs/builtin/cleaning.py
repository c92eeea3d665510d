"""CleanJob."""

import re
from collections import Counter
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from jobs.api import Invalid, Run, RunFailed, command
from jobs.builtin.listed import bad
from jobs.domain.access import Actor
from jobs.domain.letters import stamp
from jobs.domain.spellings import count_of
from jobs.domain.states import SITE_STORE
from jobs.reports.clock import database_now
from jobs.store.cleaning import clean_history
from jobs.store.retention import MOST_DAYS

_DAYS_BACK = {"LASTWEEK": 7, "LASTMONTH": 30}


def cut_off(end_time: str, days: int | None, now: datetime) -> datetime:
    """The time that CleanJob's `endTime` or `days` stands for. Raises Invalid."""
    end_time = end_time.strip()
    if bool(end_time) == (days is not None):
        raise Invalid({"params": "Give one cut-off: days, or endTime as a time, LASTWEEK or LASTMONTH."})
    if (days := _DAYS_BACK.get(end_time.upper(), days)) is not None:
        if not 0 <= days <= MOST_DAYS:
            raise bad("days", f"give a number from 0 to {MOST_DAYS:,}.")
        return now - timedelta(days=days)
    try:
        if re.fullmatch(r"\d{4}(:\d\d?){5}", end_time):
            moment = datetime.strptime(end_time, "%Y:%m:%d:%H:%M:%S")
        else:
            # In a query string that was written by hand, an offset's + has become a blank.
            moment = datetime.fromisoformat(re.sub(r"(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$", r"\1+\2", end_time))
        zone = timezone.get_default_timezone()
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(now.tzinfo)
    except (ValueError, OverflowError):
        spellings = "2027:03:01:00:00:00, 2027-03-01T00:00:00Z, LASTWEEK or LASTMONTH"
        raise bad("endTime", f"give a time such as {spellings}, not {end_time!r:.100}.") from None


def _validate(arguments: dict[str, Any]) -> None:
    cut_off(arguments.get("endTime", ""), arguments.get("days"), timezone.now())


@command("CleanJob", validate=_validate)
def clean_job(
    run: Run, days: int | None = None, endTime: str = "", jobId: int | None = None, storeId: int | None = None
) -> int:
    """Remove history that is older than `days`, or than `endTime` (a time, LASTWEEK or LASTMONTH)."""
    if run.store_id != SITE_STORE:
        if storeId not in (None, run.store_id):
            raise RunFailed("A store's CleanJob cleans only that store. Leave storeId out.")
        storeId = run.store_id
    before = cut_off(endTime, days, database_now())
    removed = clean_history(
        before,
        Actor(f"job {run.job_id}", "python", run.member_id),
        job_id=jobId,
        store_id=storeId,
        on_step=lambda so_far: run.progress(None, f"Removed {_in_words(so_far)}"),
    )
    print(f"Removed {_in_words(removed)} from before {stamp(before, timezone.get_default_timezone())}.")
    return removed.total()


def _in_words(removed: Counter[str]) -> str:
    counts = (count_of(count, kind.removesuffix("s")) for kind, count in removed.items() if count)
    return ", ".join(counts) or "nothing"
