from typing import Any

from ninja import Query, Router
from pydantic import SkipValidation

from jobs.rest.access import Request, find_store
from jobs.rest.definitions import NewJob
from jobs.rest.shapes import DONE, Id, Number, Page, Paging, Scheduled, page_of
from jobs.store import orders

router = Router(tags=["Orders"])


class Order(Scheduled):
    order_id: int


class NewOrder(NewJob):
    order_id: Number
    store: SkipValidation[int | str]


class OrderFilter(Paging):
    store_id: Id | None = None
    order_id: Id | None = None


@router.get("/orders", response=Page[Order])
def list_orders(request: Request, wanted: Query[OrderFilter]) -> Any:
    """Those that are still to run."""
    if wanted.store_id is not None:
        find_store(request.auth, wanted.store_id)
    return page_of(orders.scheduled_orders(request.auth, wanted.order_id, wanted.store_id), wanted)


@router.post("/orders", response={201: Scheduled})
def schedule_order(request: Request, given: NewOrder) -> Any:
    """Make a store job that gets the parameter `orderId`."""
    return {"job_id": orders.schedule_order(given.order_id, given.sent("order_id"), request.auth)}


@router.delete("/orders/{order_id}", response=DONE)
def cancel_order(request: Request, order_id: Id, store_id: Id | None = None) -> None:
    orders.cancel_order(order_id, request.auth, store_id)
