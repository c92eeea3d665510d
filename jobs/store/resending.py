"""Sending a notification again."""

from typing import Any

from jobs.domain.access import Actor
from jobs.domain.errors import NotFound, Refused
from jobs.domain.states import SITE_STORE
from jobs.models import Notification
from jobs.store import audit, notices
from jobs.store.transactions import Wake, writing


def resend(notification_id: int, actor: Actor) -> None:
    """Queue it at once, whatever its state. One that had no address goes to those that there are now."""
    with writing(Wake.ORDERS) as now:
        row: Any = Notification.objects.select_for_update().filter(id=notification_id).first()
        if row is None or not actor.may_see(row.store_id):
            raise NotFound(f"There is no notification {notification_id}.")
        actor.require(row.store_id)
        (destination, store_id), *others = _destinations(row).items()
        Notification.objects.filter(id=row.id).update(
            destination=destination,
            store_id=store_id,
            state=Notification.State.PENDING,
            due=now,
            next_attempt=now,
            attempts=0,
            sent=None,
            last_error=None,
        )
        notices.post(
            notices.notice(row.kind, *other, row.job_id, row.subject, row.body, now) for other in others
        )
        states = {"old": {"state": row.state}, "new": {"state": Notification.State.PENDING.value}}
        audit.record(actor, "resend", row, store_id=row.store_id, **states)


def _destinations(row: Notification) -> dict[str, int]:
    if row.destination:
        return {row.destination: row.store_id or SITE_STORE}
    if job := row.job_id is not None and notices.addressees([row.job_id]).get(row.job_id):
        found, remedy = job.destinations(site_too=row.store_id == SITE_STORE), "Give the job a sender"
    else:
        found = dict.fromkeys(notices.site_destinations() if row.store_id == SITE_STORE else (), SITE_STORE)
        remedy = "Set SCHEDULER_ALERT_TO" if row.store_id == SITE_STORE else "Give the store's jobs a sender"
    if not any(found):
        raise Refused(f"There is still no address to send it to. {remedy} first.")
    return found
