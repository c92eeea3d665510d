"""Example stores and jobs for `serve --demo`. Importing `examples` registers their commands."""

from jobs.domain.access import Actor
from jobs.domain.states import PLANNED_STATUSES
from jobs.models import AuditEntry

DEMO = Actor("demo", "python")


def has_live_examples() -> bool:
    made = AuditEntry.objects.filter(actor=DEMO.name, via=DEMO.via, action="create")
    return made.filter(job__status__in=PLANNED_STATUSES).exists()
