"""Which commands a store may schedule, and which checks go with each."""

from django.db import models

from jobs.domain.states import SITE_STORE
from jobs.models.base import LOOSE, Table, default
from jobs.models.stores import Store


class StoreCommand(Table):
    id = models.BigAutoField(primary_key=True, db_column="schcmd_id")
    store = models.ForeignKey(
        Store, db_column="storeent_id", related_name="commands", null=True, **default(SITE_STORE), **LOOSE
    )
    command = models.CharField(max_length=254, db_column="pathinfo", null=True)

    class Meta:
        db_table = "schcmd"

    def __str__(self) -> str:
        return (self.command or "").strip()


class StoreCheck(Table):
    id = models.BigAutoField(primary_key=True, db_column="chkcmd_id")
    store = models.ForeignKey(
        Store, db_column="storeent_id", related_name="checks", null=True, **default(SITE_STORE), **LOOSE
    )
    label = models.CharField(max_length=254, db_column="displayname", null=True, blank=True)
    name = models.CharField(max_length=254, db_column="interfacename", null=True)

    class Meta:
        db_table = "chkcmd"

    def __str__(self) -> str:
        return (self.label or self.name or "").strip()


class CheckArrangement(Table):
    store_check = models.ForeignKey(StoreCheck, db_column="chkcmd_id", related_name="arrangements", **LOOSE)
    store_command = models.ForeignKey(
        StoreCommand, db_column="schcmd_id", related_name="arrangements", **LOOSE
    )

    class Meta:
        db_table = "chkarrang"
        constraints = [
            models.UniqueConstraint(fields=["store_check", "store_command"], name="chkarrang_once")
        ]
