"""The audit trail."""

from django.db import models
from django.db.models.functions import Now

from jobs.domain.states import SITE_STORE
from jobs.models.base import LOOSE, OPTIONAL, Table, default
from jobs.models.jobs import Job
from jobs.models.stores import Store


class AuditEntry(Table):
    at = models.DateTimeField(db_column="happened", db_default=Now())
    actor = models.CharField(max_length=254)
    via = models.CharField(max_length=20)
    action = models.CharField(max_length=40)
    subject = models.CharField(max_length=300)
    store = models.ForeignKey(
        Store, db_column="storeent_id", related_name="+", **default(SITE_STORE), **LOOSE
    )
    job = models.ForeignKey(Job, related_name="audit", **OPTIONAL, **LOOSE)
    old = models.JSONField(db_column="old_values", **OPTIONAL)
    new = models.JSONField(db_column="new_values", **OPTIONAL)

    class Meta:
        db_table = "schaudit"
        verbose_name_plural = "audit entries"
        indexes = [
            models.Index(fields=["store", "id"], name="schaudit_store"),
            models.Index(fields=["job", "id"], name="schaudit_job"),
            models.Index(fields=["at"], name="schaudit_time"),
        ]

    def __str__(self) -> str:
        return f"{self.actor}: {self.action} {self.subject}"

    @property
    def changes(self) -> dict[str, tuple[object, object]]:
        """Old and new value of each field that differs."""
        old, new = self.old or {}, self.new or {}
        return {name: (old.get(name), new.get(name)) for name in old | new if old.get(name) != new.get(name)}
