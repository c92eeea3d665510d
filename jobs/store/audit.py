"""Writing the audit trail, in the transaction of the change that it records."""

from collections.abc import Iterable, Mapping
from typing import Any

from jobs.domain.access import Actor
from jobs.domain.states import SITE_STORE
from jobs.models import AuditEntry
from jobs.store.rows import insert_rows


def entry(
    actor: Actor,
    action: str,
    subject: object,
    *,
    store_id: int = SITE_STORE,
    job_id: int | None = None,
    old: Mapping[str, Any] | None = None,
    new: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    return {
        "actor": actor.name[:254],
        "via": actor.via,
        "action": action,
        "subject": str(subject)[:300],
        "store_id": store_id,
        "job_id": job_id,
        "old": dict(old) if old else None,
        "new": dict(new) if new else None,
    }


def record_all(entries: Iterable[dict[str, Any]]) -> None:
    insert_rows(AuditEntry, list(entries))


def record(actor: Actor, action: str, subject: object, **details: Any) -> None:
    """Add to the audit trail. `details` are the keywords of `entry`."""
    record_all([entry(actor, action, subject, **details)])
