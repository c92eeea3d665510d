"""Delivering due notifications, at least once each."""

import logging
import math
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from functools import partial

from jobs.alerts.carriers import Rejected, Undelivered, carrier_for
from jobs.alerts.outages import patiently
from jobs.models import Notification
from jobs.reports.clock import database_now
from jobs.store import deliveries
from jobs.store.cluster import require_own_database

logger = logging.getLogger(__name__)


def deliver_due() -> Counter[str]:
    """Try each due row once, in this process. Returns how many were `sent` and how many `failed`."""
    require_own_database()
    now, counts = database_now(), Counter(sent=0, failed=0)
    deliveries.give_up_on_old(now)
    while destinations := deliveries.due_destinations(now):
        for destination in destinations:
            counts.update(deliver(deliveries.due_ids(destination, now)))
    return counts


def deliver(ids: Sequence[int], within: float = math.inf) -> Counter[str]:
    """Send rows that have one destination, in order. None is begun after `within` seconds."""
    counts, deadline = Counter[str](), time.monotonic() + within
    destination = Notification.objects.filter(id__in=ids).values_list("destination", flat=True).first()
    if destination is None:
        return counts
    with closing(carrier_for(destination)) as carrier:
        for position, row_id in enumerate(ids, 1):
            if time.monotonic() > deadline or (row := deliveries.take(row_id)) is None:
                break  # If another node took it, that one is serving this destination.
            try:
                carrier.send(row.subject, row.body, row.due)
            except Undelivered as error:
                logger.warning("Notification %d to %s will be tried again. %s", row.id, destination, error)
                untried = () if isinstance(error, Rejected) else ids[position:]
                patiently(partial(deliveries.record_failure, row, str(error), untried))
                counts["failed"] += 1 + len(untried)
                if untried:
                    break
            else:
                patiently(partial(deliveries.record_sent, row))
                counts["sent"] += 1
    return counts
