"""Writing notifications, in the transaction of whatever they report. `jobs.alerts` delivers them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import Any

from jobs.conf import config, console_url
from jobs.domain.destinations import destination_label, split_addresses
from jobs.domain.letters import MOST_LISTED, subject_line
from jobs.domain.states import SITE_STORE
from jobs.models import Job, Member, Notification
from jobs.store.rows import insert_rows

_MOST_SEPARATE_ALERTS = 5


def site_destinations() -> list[str]:
    return [destination_label(destination) for destination in config().alert_to]


class Addressee:
    """A job as mail needs it."""

    def __init__(self, job: Job, owner: Member | None) -> None:
        self.id, self.store_id, self.command = job.id, job.store_id or SITE_STORE, job.command.strip()
        self.title = subject_line(str(job))
        self.link = f"{console_url()}/jobs/{job.id}/"
        self._own = split_addresses(job.sender) or split_addresses(owner.address if owner else None)

    def destinations(self, *, site_too: bool) -> dict[str, int]:
        """Each destination with the store that may see it. A blank one records that there is no address."""
        found = dict.fromkeys(site_destinations() if site_too else (), SITE_STORE)
        found |= dict.fromkeys((address[:254] for address in self._own), self.store_id)
        return found or {"": self.store_id}


def addressees(job_ids: Collection[int]) -> dict[int, Addressee]:
    needed = Job.objects.only("title", "command", "sender", "member_id", "store_id")
    jobs = needed.in_bulk(set(job_ids)).values()
    unaddressed = {job.member_id for job in jobs if not split_addresses(job.sender)}
    owners = Member.objects.select_related("user").in_bulk(unaddressed)
    return {job.id: Addressee(job, owners.get(job.member_id)) for job in jobs}


def notice(
    kind: str, destination: str, store_id: int, job_id: int | None, subject: str, body: str, now: datetime
) -> dict[str, Any]:
    state = Notification.State.PENDING if destination else Notification.State.NO_ADDRESS
    return {
        "kind": str(kind),
        "destination": destination,
        "store_id": store_id,
        "job_id": job_id,
        "subject": subject_line(subject),
        "body": body,
        "state": state.value,
        "count": 1,
        "created": now,
        "due": now,
        "next_attempt": now,
    }


def post(notices: Iterable[dict[str, Any]]) -> None:
    insert_rows(Notification, list(notices))


def alert_site(kind: Notification.Kind, subject: str, body: str, now: datetime) -> None:
    post(
        notice(kind, destination, SITE_STORE, None, subject, body, now)
        for destination in site_destinations() or [""]
    )


def alert_about_jobs(kind: Notification.Kind, reports: Mapping[int, str], now: datetime) -> None:
    """Tell each job's sender and the site. Many alerts for one destination become one message."""
    if not reports:
        return
    by_destination = defaultdict(list)
    for job in addressees(reports).values():
        for destination, store_id in job.destinations(site_too=True).items():
            by_destination[destination, store_id].append(job)
    rows = []
    for (destination, store_id), jobs in by_destination.items():
        bodies = [f"{job.title}: {reports[job.id]}\n{job.link}" for job in jobs]
        if len(jobs) <= _MOST_SEPARATE_ALERTS:
            rows += [
                notice(kind, destination, store_id, job.id, f"{kind.label}: {job.title}", body, now)
                for job, body in zip(jobs, bodies, strict=True)
            ]
        else:
            rest = [f"And {len(jobs) - MOST_LISTED:,} more."] if len(jobs) > MOST_LISTED else []
            body = "\n\n".join(bodies[:MOST_LISTED] + rest)
            rows.append(
                notice(kind, destination, store_id, None, f"{kind.label}: {len(jobs):,} jobs", body, now)
            )
    post(rows)
