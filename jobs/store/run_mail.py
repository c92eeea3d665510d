"""Mail about runs: the first failure at once, further ones gathered, and recovery once."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any

from django.utils.timezone import get_default_timezone

from jobs.domain.letters import RunReport, gathered_letter, run_letter
from jobs.domain.spellings import count_of
from jobs.models import Notification
from jobs.store.notices import Addressee, addressees, notice, post

GATHER_FOR = timedelta(minutes=10)
_ABOUT_TO_LEAVE = timedelta(seconds=5)  # Delivery may already be reading such a row.
Kind = Notification.Kind


class RunMail:
    """Mail for a batch of ended runs, at most one of each job. Lock the jobs first, and call `post` last."""

    def __init__(self, job_ids: Collection[int], now: datetime) -> None:
        self._now = now
        self._jobs = addressees(job_ids)
        self._new: list[dict[str, Any]] = []
        self._recent: dict[tuple[int | None, str], list[Notification]] = defaultdict(list)
        recent = Notification.objects.filter(job_id__in=job_ids, due__gt=now - GATHER_FOR)
        for row in recent.filter(kind__in=(Kind.FAILURE, Kind.GATHERED, Kind.RECOVERY)).order_by("due", "id"):
            self._recent[row.job_id, row.destination].append(row)

    def failed(self, run: RunReport) -> None:
        job = self._jobs[run.job_id]
        letter = self._letter(job, run)
        for destination, store_id in job.destinations(site_too=run.retry_at is None).items():
            recent = self._recent[job.id, destination]
            for row in recent:
                if row.kind == Kind.RECOVERY and self._is_held(row):
                    row.delete()
            failures = [row for row in recent if row.kind != Kind.RECOVERY]
            if not failures:
                self._add(Kind.FAILURE, destination, store_id, job, job.title, letter, self._now)
            elif self._is_held(last := failures[-1]):
                last.count += 1
                last.body = gathered_letter(last.body, last.count, run, letter, get_default_timezone())
                last.subject = _gathered_subject(job, last.count)
                last.save(update_fields=["count", "body", "subject"])
            else:
                body = gathered_letter("", 1, run, letter, get_default_timezone())
                self._add(
                    Kind.GATHERED,
                    destination,
                    store_id,
                    job,
                    _gathered_subject(job, 1),
                    body,
                    last.due + GATHER_FOR,
                )

    def recovered(self, run: RunReport, failures: int, *, site_too: bool) -> None:
        job = self._jobs[run.job_id]
        body = f"It works again, after {count_of(failures, 'failed run')}.\n\n{self._letter(job, run)}"
        for destination, store_id in job.destinations(site_too=site_too).items():
            recent, due = self._recent[job.id, destination], self._now
            held = next((row for row in recent if row.kind == Kind.GATHERED and self._is_held(row)), None)
            if held and any(row.kind == Kind.RECOVERY for row in recent):
                due = held.due  # The job keeps failing and recovering, so this waits with its failures.
            else:
                # It must not overtake failures that are about to leave.
                due = max([due, *(row.due for row in recent if not self._is_held(row))])
                if held:
                    Notification.objects.filter(id=held.id).update(due=due, next_attempt=due)
            self._add(Kind.RECOVERY, destination, store_id, job, f"Recovered: {job.title}", body, due)

    def printed(self, run: RunReport) -> None:
        job = self._jobs[run.job_id]
        for destination, store_id in job.destinations(site_too=False).items():
            self._add(
                Kind.OUTPUT,
                destination,
                store_id,
                job,
                f"Output: {job.title}",
                self._letter(job, run),
                self._now,
            )

    def post(self) -> None:
        post(self._new)

    def _is_held(self, row: Notification) -> bool:
        return row.due > self._now + _ABOUT_TO_LEAVE and row.sent is None and row.attempts == 0

    def _letter(self, job: Addressee, run: RunReport) -> str:
        return run_letter(job.title, job.command, run, get_default_timezone())

    def _add(
        self,
        kind: Kind,
        destination: str,
        store_id: int,
        job: Addressee,
        subject: str,
        body: str,
        due: datetime,
    ) -> None:
        row = notice(kind, destination, store_id, job.id, subject, body, self._now)
        self._new.append(row | {"due": due, "next_attempt": due})


def _gathered_subject(job: Addressee, count: int) -> str:
    return f"{job.title} ({count_of(count, 'more failure')})"
