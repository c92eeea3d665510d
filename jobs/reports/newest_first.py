"""Paging through a table that grows without end, in the same time at any depth and for any filter."""

from typing import Any, NamedTuple

from django.db.models import QuerySet

SEARCHED_AT_ONCE = 10_000


class Batch(NamedTuple):
    rows: list[Any]
    older: int | None  # The `before` of the next batch, if there are more rows to look at.


def newest_first(
    scope: QuerySet[Any], size: int, before: int | None = None, matching: QuerySet[Any] | None = None
) -> Batch:
    """Rows by falling key. An index must serve `scope`.

    `matching` is `scope` with filters that no index serves. They get one stretch of rows a batch, so a batch
    may be short, even empty, and still have an `older`.
    """
    below = {} if before is None else {"pk__lt": before}
    scope, floor = scope.filter(**below).order_by("-pk"), None
    if matching is not None:
        floor = next(iter(scope.values_list("pk", flat=True)[SEARCHED_AT_ONCE : SEARCHED_AT_ONCE + 1]), None)
        scope = matching.filter(**below, **({} if floor is None else {"pk__gt": floor})).order_by("-pk")
    rows = list(scope[: size + 1])
    if len(rows) > size:
        return Batch(rows[:size], rows[size - 1].pk)
    return Batch(rows, None if floor is None else floor + 1)
