"""Finding the row that a keyword names, by its name or its id."""

from typing import Any

from django.db.models.functions import Trim

from jobs.domain.states import SITE_MEMBER
from jobs.models import Calendar, Member, Store


def first_match(rows: Any, reference: int | str, by_name: str) -> Any:
    found = rows.filter(**{by_name: reference}).first() if isinstance(reference, str) else None
    if found is None and str(reference).removeprefix("-").isdecimal():
        found = rows.filter(id=int(reference)).first()
    return found


def find_store(reference: int | str) -> Store | None:
    return first_match(Store.objects.alias(name=Trim("identifier")), reference, "name__iexact")


def find_member(reference: int | str) -> Member | None:
    if reference == SITE_MEMBER:
        return Member(id=SITE_MEMBER)
    login = Member._meta.get_field("user").related_model.USERNAME_FIELD  # type: ignore[union-attr]
    return first_match(Member.objects, reference, f"user__{login}")


def find_calendar(reference: int | str) -> Calendar | None:
    return first_match(Calendar.objects, reference, "name__iexact")
