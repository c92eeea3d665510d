"""Taking notifications for delivery, and recording what came of each attempt."""

from collections.abc import Collection
from datetime import datetime, timedelta

from django.db.models import F, Q, QuerySet

from jobs.conf import has_mail_server
from jobs.domain.destinations import CHANNEL_MARK, is_channel
from jobs.domain.spellings import duration_in_words, readable
from jobs.models import Notification
from jobs.store.notices import site_destinations
from jobs.store.rows import update_rows
from jobs.store.transactions import writing

# A taken row falls due again after this, in case its process died. It is longer than any attempt may last.
TAKEN_FOR = timedelta(seconds=120)
LONGEST_BACKOFF = 300
_BATCH = 200
State = Notification.State


def _pending() -> QuerySet[Notification]:
    return Notification.objects.filter(state=State.PENDING)


def _channels() -> list[str]:
    return list(filter(is_channel, site_destinations()))


def can_deliver() -> bool:
    return has_mail_server() or bool(_channels())


def deliverable(now: datetime) -> QuerySet[Notification]:
    """Due rows that this process could deliver. A channel that it does not know is left to other nodes."""
    reachable = Q(destination__in=_channels())
    if has_mail_server():
        reachable |= ~Q(destination__contains=CHANNEL_MARK)
    return _pending().filter(reachable, next_attempt__lte=now)


def due_destinations(now: datetime, besides: Collection[str] = ()) -> list[str]:
    """Channels that have due rows, then the mail addresses that have waited longest."""
    rows = deliverable(now).exclude(destination__in=besides).values_list("destination", flat=True)
    channels = rows.filter(destination__in=_channels()).distinct()  # Not hidden by a backlog of mail.
    return list(dict.fromkeys([*channels, *rows.order_by("next_attempt")[:_BATCH]]))


def due_ids(destination: str, now: datetime) -> list[int]:
    """A batch of one destination's due rows, in the order in which they should arrive."""
    rows = deliverable(now).filter(destination=destination).order_by("next_attempt")
    return [row_id for _, row_id in sorted(rows.values_list("due", "id")[:_BATCH])]


def take(row_id: int) -> Notification | None:
    """Begin an attempt, unless the row is no longer due: another node may have been quicker."""
    with writing() as now:
        taken = (
            _pending()
            .filter(id=row_id, next_attempt__lte=now)
            .update(attempts=F("attempts") + 1, next_attempt=now + TAKEN_FOR)
        )
        return Notification.objects.get(id=row_id) if taken else None


def record_sent(row: Notification) -> None:
    with writing() as now:
        update_rows(
            Notification, [{"id": row.id, "state": State.SENT.value, "sent": now, "last_error": None}]
        )


def record_failure(row: Notification, error: str, untried: Collection[int] = ()) -> None:
    """Back off. `untried` are rows for the same destination, which would only fail in the same way."""
    with writing() as now:
        others = _pending().select_for_update(skip_locked=True).filter(id__in=untried, next_attempt__lte=now)
        attempts = {row_id: count + 1 for row_id, count in others.values_list("id", "attempts")}
        update_rows(
            Notification,
            [
                {
                    "id": row_id,
                    "attempts": count,
                    "next_attempt": now + timedelta(seconds=min(2 ** min(count, 20), LONGEST_BACKOFF)),
                    "last_error": readable(error, 1000),
                }
                for row_id, count in ({row.id: row.attempts} | attempts).items()
            ],
        )


def give_up_on_old(now: datetime) -> None:
    """Also rows that were never tried, so that setting up a mail server does not release months of mail."""
    old = _pending().filter(next_attempt__lte=now, due__lt=now - Notification.GIVE_UP_AFTER)
    if old.exists():
        period = duration_in_words(Notification.GIVE_UP_AFTER.total_seconds())
        with writing():
            old.filter(last_error=None).update(last_error=f"No node could deliver it within {period}.")
            old.update(state=State.FAILED)
