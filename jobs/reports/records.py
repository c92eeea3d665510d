"""Finding audit entries and notifications. None means every store."""

from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet

from jobs.models import AuditEntry, Notification
from jobs.reports.newest_first import Batch, newest_first
from jobs.reports.paging import PAGE_SIZE


def find_audit_entries(
    store_id: int | None,
    *,
    job_id: int | None = None,
    search: str = "",
    via: str = "",
    until: datetime | None = None,
    before: int | None = None,
) -> Batch:
    if until and before is None:  # Ids rise with time.
        before = (
            AuditEntry.objects.filter(at__gte=until).order_by("at", "id").values_list("id", flat=True).first()
        )
    wanted = _containing(search, "actor", "action", "subject") & (Q(via=via) if via else Q())
    return _find(AuditEntry.objects.all(), store_id, job_id, wanted, before)


def find_notifications(
    store_id: int | None,
    *,
    job_id: int | None = None,
    search: str = "",
    state: str = "",
    before: int | None = None,
) -> Batch:
    wanted = _containing(search, "subject", "destination") & (Q(state=state) if state else Q())
    return _find(Notification.objects.defer("body"), store_id, job_id, wanted, before)


def _containing(search: str, *fields: str) -> Q:
    return Q(*((f"{field}__icontains", search) for field in fields), _connector=Q.OR) if search else Q()


def _find(
    rows: QuerySet[Any], store_id: int | None, job_id: int | None, wanted: Q, before: int | None
) -> Batch:
    rows = rows if store_id is None else rows.filter(store_id=store_id)
    rows = rows if job_id is None else rows.filter(job_id=job_id)
    return newest_first(rows, PAGE_SIZE, before, rows.filter(wanted) if wanted else None)
