"""Notifications, the audit trail, and removing history."""

from datetime import datetime
from typing import Any

from ninja import Query, Router
from pydantic import Field, SkipValidation

from jobs.models import AuditEntry, Notification
from jobs.reports.retention import days_kept, keeper_of
from jobs.rest.access import Request, in_scope, scope_of
from jobs.rest.shapes import DONE, Given, Id, Page, Paging, Scheduled, Shown, Text, page_of
from jobs.store import resending, retention

router = Router(tags=["Records"])


class RecordFilter(Paging):
    store_id: Id | None = None
    job_id: Id | None = None


class NotificationFilter(RecordFilter):
    state: Notification.State | None = None


class NotificationState(Shown):
    id: int
    store_id: int
    job_id: int | None
    kind: str
    destination: str
    subject: str
    body: str
    state: str
    created: datetime
    sent: datetime | None
    attempts: int
    last_error: str | None


class Change(Shown):
    id: int
    at: datetime
    actor: str
    via: str
    action: str
    subject: str
    store_id: int
    job_id: int | None
    old: dict[str, Any] | None
    new: dict[str, Any] | None


class Removal(Given):
    before: Text = Field(description="What ended before this time is removed.")
    store_id: Id | None = Field(None, description="By default, every store.")
    job_id: Id | None = None


class Retention(Shown):
    days: int | None = Field(description="Null: nothing is removed.")


class NewRetention(Given):
    days: SkipValidation[int | None] = Field(description="Null keeps everything.")


@router.get("/notifications", response=Page[NotificationState])
def list_notifications(request: Request, wanted: Query[NotificationFilter]) -> Any:
    rows = _narrowed(Notification.objects.all(), request, wanted)
    return page_of(rows.filter(state=wanted.state) if wanted.state else rows, wanted)


@router.post("/notifications/{notification_id}/resend", response=DONE)
def resend_notification(request: Request, notification_id: Id) -> None:
    resending.resend(notification_id, request.auth)


@router.get("/audit", response=Page[Change])
def list_changes(request: Request, wanted: Query[RecordFilter]) -> Any:
    return page_of(_narrowed(AuditEntry.objects.all(), request, wanted), wanted)


@router.post("/history/remove", response={202: Scheduled})
def remove_records(request: Request, given: Removal) -> Any:
    """Schedules a CleanJob that does the work."""
    where = {"store_id": given.store_id, "job_id": given.job_id}
    return {"job_id": retention.remove_records(given.before, request.auth, **where)}


@router.get("/history/retention", response=Retention)
def get_retention(request: Request, store_id: Id | None = None) -> Any:
    """For how long history is kept: a store's, or with no `store_id` all of it."""
    return {"days": days_kept(keeper_of(scope_of(request.auth, store_id)))}


@router.put("/history/retention", response=DONE)
def set_retention(request: Request, given: NewRetention, store_id: Id | None = None) -> None:
    """Keeps a daily CleanJob."""
    retention.keep_days(given.days, request.auth, store_id=store_id)


def _narrowed(rows: Any, request: Request, wanted: RecordFilter) -> Any:
    rows = in_scope(rows, request.auth, wanted.store_id)
    return rows if wanted.job_id is None else rows.filter(job_id=wanted.job_id)
