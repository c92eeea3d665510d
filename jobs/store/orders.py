"""Scheduled orders: store jobs that are known by an order's id."""

from collections.abc import Mapping
from typing import Any

from django.db.models import QuerySet

from jobs.catalog.queries import parse_query
from jobs.domain.access import Actor
from jobs.domain.errors import Invalid, NotFound
from jobs.domain.states import PLANNED_STATUSES, SITE_STORE
from jobs.models import Job, ScheduledOrder
from jobs.store import control
from jobs.store.defining import create_job
from jobs.store.keywords import read_id
from jobs.store.transactions import writing


def schedule_order(order_id: Any, keywords: Mapping[str, Any], actor: Actor) -> int:
    """Create the store job that `keywords` define, with `orderId` among its parameters."""
    order_id = read_id("order_id", order_id)
    given = keywords.get("params") or {}
    if not isinstance(given, str | Mapping):
        raise Invalid({"params": "Give names with their values, or a query string."})
    params = {**(parse_query(given) if isinstance(given, str) else given), "orderId": order_id}
    with writing():
        job_id = create_job({"title": f"Order {order_id}", **keywords, "params": params}, actor)
        if Job.objects.filter(id=job_id, store_id=SITE_STORE).exists():
            raise Invalid({"store": "A scheduled order belongs to a store."})
        ScheduledOrder.objects.create(job_id=job_id, order_id=order_id)
        return job_id


def scheduled_orders(
    actor: Actor, order_id: int | None = None, store_id: int | None = None
) -> QuerySet[ScheduledOrder]:
    """The orders that are still to run, among those that the actor may see."""
    orders = ScheduledOrder.objects.filter(job__status__in=PLANNED_STATUSES).select_related("job")
    if not actor.sees_site:
        orders = orders.filter(job__store_id__in=actor.roles)
    if store_id is not None:
        orders = orders.filter(job__store_id=store_id)
    if order_id is not None:
        orders = orders.filter(order_id=read_id("order_id", order_id))
    return orders.order_by("job_id")


def cancel_order(order_id: int, actor: Actor, store_id: int | None = None) -> list[int]:
    """Delete the order's jobs, and return their ids."""
    order_id = read_id("order_id", order_id)  # None would stand for every order.
    with writing():
        job_ids = [order.job_id for order in scheduled_orders(actor, order_id, store_id)]
        if not job_ids:
            raise NotFound(f"Order {order_id} is not scheduled.")
        for job_id in job_ids:
            control.delete(job_id, actor)
        ScheduledOrder.objects.filter(job_id__in=job_ids).delete()
        return job_ids
