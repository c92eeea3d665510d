"""Keeping out values that Python could not read back. SQLite would store any text in any column."""

from collections.abc import Iterator

from django.db.models import BooleanField, DateTimeField, Field, ForeignKey, IntegerField, Model

from jobs.domain.schedules import EARLIEST, LATEST
from jobs.store.schema.triggers import Refuse

_PLAIN_TIME = "????-??-?? ??:??:??"


def editable_fields(model: type[Model]) -> list["Field[object, object]"]:
    return [field for field in model._meta.concrete_fields if field.editable]


def readable_values(model: type[Model], vendor: str) -> tuple[str | Refuse, ...]:
    """The steps of a trigger after an insert or update."""
    return (*value_checks(model, vendor), *respell_times(model, vendor))


def value_checks(model: type[Model], vendor: str) -> tuple[Refuse, ...]:
    return tuple(check for field in editable_fields(model) for check in _checks(field, vendor))


def respell_times(model: type[Model], vendor: str) -> tuple[str, ...]:
    """SQLite compares times as text, so one with a T, an offset or no seconds is stored in plain UTC."""
    table, key = model._meta.db_table, model._meta.pk.column
    times = [field.column for field in editable_fields(model) if isinstance(field, DateTimeField)]
    return tuple(
        f"""UPDATE {table} SET {time} = strftime('%Y-%m-%d %H:%M:%f', {time}) WHERE {key} = NEW.{key}
            AND ({time} NOT GLOB '{_PLAIN_TIME}*' OR substr({time}, 20) GLOB '*[^.0-9]*')"""
        for time in times
        if vendor == "sqlite"
    )


def _checks(field: "Field[object, object]", vendor: str) -> Iterator[Refuse]:
    value, name = f"NEW.{field.column}", str(field.column).upper()
    if isinstance(field, DateTimeField):
        wrong = f"{value} < '{EARLIEST.date()}' OR {value} >= '{LATEST.date()}'"
        if vendor == "sqlite":
            day = f"substr({value}, 1, 10)"
            wrong += f" OR datetime({value}) IS NULL OR date({day}, '+0 days') IS NOT {day}"
            wrong += f" OR substr({value}, 12, 2) = '24'"
        years = f"from {EARLIEST.year} to {LATEST.year - 1}"
        yield Refuse(
            f"{value} IS NOT NULL AND ({wrong})",
            f"{name} must be a time such as 2027-03-01 02:00:00, {years}.",
        )
    elif vendor != "sqlite":
        return
    elif isinstance(field, BooleanField):
        yield Refuse(f"{value} NOT IN (0, 1)", f"{name} must be TRUE or FALSE.")
    elif isinstance(field, IntegerField | ForeignKey):
        too_big = f" OR abs({value}) > 2147483647" if type(field) is IntegerField else ""
        yield Refuse(
            f"typeof({value}) NOT IN ('integer', 'null'){too_big}", f"{name} must be a whole number."
        )
    elif field.get_internal_type() in ("CharField", "TextField"):
        # GLOB reads a malformed character as U+FFFD, which `instr` finds only where it is really written.
        malformed = f"{value} GLOB '*' || char(65533) || '*' AND NOT instr({value}, char(65533))"
        yield Refuse(f"typeof({value}) = 'blob' OR ({malformed})", f"{name} must be text in UTF-8.")
        if longest := field.max_length:
            yield Refuse(f"length(rtrim({value})) > {longest}", f"{name} takes at most {longest} characters.")
