"""Sending a test message, to show that alerts would arrive."""

from collections.abc import Iterable
from contextlib import closing

from django.utils import timezone

from jobs.alerts.carriers import Undelivered, carrier_for
from jobs.conf import console_url
from jobs.domain.destinations import split_addresses
from jobs.store.notices import site_destinations


def try_destinations(extra_addresses: Iterable[str] = ()) -> list[tuple[str, str | None]]:
    """Send to SCHEDULER_ALERT_TO and the given addresses. Returns each one's label, and its error or None."""
    labels = dict.fromkeys([*site_destinations(), *split_addresses(",".join(extra_addresses))])
    return [(label, _try(label)) for label in labels]


def _try(label: str) -> str | None:
    body = f"This is a test. Alerts from the scheduler will arrive here.\n\n{console_url()}/"
    with closing(carrier_for(label)) as carrier:
        try:
            carrier.send("Test alert from the scheduler", body, timezone.now())
        except Undelivered as error:
            return str(error)
    return None
