"""What the requests and answers of all resources share."""

from collections.abc import Callable
from datetime import UTC
from typing import Annotated, Any, Generic, TypeVar

from django.db.models import QuerySet
from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SkipValidation,
)

from jobs.domain.schedules import EARLIEST, LATEST
from jobs.reports import paging

Item = TypeVar("Item")
DONE = {204: None}
CSV = {"responses": {200: {"description": "CSV", "content": {"text/csv": {"schema": {"type": "string"}}}}}}

Id = Annotated[int, Field(ge=-(2**63), le=2**63 - 1)]
Moment = Annotated[
    AwareDatetime, AfterValidator(lambda moment: min(max(moment, EARLIEST), LATEST).astimezone(UTC))
]
Version = Annotated[
    Id | None, Field(description="The version that you read. If it has changed since, the answer is 409.")
]
# The store validates these, so that every interface says the same about a bad one.
Text = SkipValidation[str]
Number = SkipValidation[int]
# WCS's rows are padded with blanks.
Trimmed = Annotated[str | None, BeforeValidator(lambda value: (value or "").strip() or None)]
Search = Annotated[
    str, Field(max_length=254, description="A job's id, or part of its title, command, name or parameters.")
]
RowVersion = Annotated[int, BeforeValidator(lambda value: value or 0)]


class Given(BaseModel):
    """A request's body. A misspelt name is an error, not a default."""

    model_config = ConfigDict(extra="forbid")

    def sent(self, *leave_out: str) -> dict[str, Any]:
        return {name: value for name, value in self if name in self.model_fields_set - set(leave_out)}


class Shown(BaseModel):
    model_config = ConfigDict(from_attributes=True, json_schema_serialization_defaults_required=True)


class Until(Given):
    until: SkipValidation[str | None] = Field(None, description="When the pause ends by itself.")


NO_END = Until(until=None)


class Scheduled(Shown):
    job_id: int


class Paging(BaseModel):
    limit: int = Field(paging.PAGE_SIZE, ge=1, le=200, description="Up to 200. By default, 50.")
    cursor: str | None = Field(None, description="The `next` of the page before.")


class Page(Shown, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="Pass it as `cursor` to go on. Null at the end.")


def page_of(
    rows: QuerySet[Any],
    wanted: Paging,
    order: str = "-pk",
    show: Callable[[list[Any]], list[Any]] = list,
    pager: paging.Pager = paging.page_of,
) -> dict[str, Any]:
    page = pager(rows, order, wanted.cursor, wanted.limit)
    return {"items": show(page.rows), "next": page.next}
