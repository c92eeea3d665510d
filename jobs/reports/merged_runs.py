"""Paging through the runs of several stores together."""

from django.core.exceptions import ValidationError
from django.db.models import Max, Min, OuterRef, QuerySet, Subquery

from jobs.models import Run, Store
from jobs.reports.paging import Page, decode_cursor, page_of


def merged_page(
    stores: QuerySet[Store], runs: QuerySet[Run], order: str, cursor: str | None, size: int
) -> Page:
    """`page_of` those stores' runs, by `started` or `-started`.

    History is indexed by store and then start, so sorting several stores' runs would read them all. No run
    on the page lies beyond any one store's own next page, which bounds each store's index range.
    """
    beyond, nearest, within = ("lt", Max, "gte") if order.startswith("-") else ("gt", Min, "lte")
    own = runs.filter(store=OuterRef("id"), started__isnull=False).order_by(order)
    runs = runs.filter(store_id__in=list(stores.values_list("id", flat=True)))
    if cursor:
        try:
            _, (started, _) = decode_cursor(cursor)
            own = own.filter(**{f"started__{beyond}": started})
        except (ValueError, TypeError, OverflowError, ValidationError):
            # Past the runs that have a start, or a cursor that paging will refuse.
            return page_of(runs, order, cursor, size)
    if bound := stores.aggregate(bound=nearest(Subquery(own.values("started")[size : size + 1])))["bound"]:
        runs = runs.filter(**{f"started__{within}": bound})
    return page_of(runs, order, cursor, size)
