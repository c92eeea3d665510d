"""What the tables share. There are no foreign key constraints: triggers cascade, and any row may dangle."""

from collections.abc import Iterable
from enum import Enum
from typing import Any

from django.db import models
from django.utils.text import capfirst

OPTIONAL: dict[str, Any] = {"null": True, "blank": True}
LOOSE: dict[str, Any] = {"on_delete": models.DO_NOTHING, "db_constraint": False, "db_index": False}


def default(value: Any) -> dict[str, Any]:
    """A default that Python and hand-written SQL both get."""
    return {"default": value, "db_default": value}


def choices(members: Iterable[Enum]) -> list[tuple[Any, str]]:
    return [(member.value, member.name.replace("_", " ").capitalize()) for member in members]


class Table(models.Model):
    version = models.IntegerField(db_column="optcounter", null=True, editable=False, **default(0))

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{capfirst(str(self._meta.verbose_name))} {self.pk}"
