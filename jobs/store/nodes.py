"""A node's own row: joining, heartbeats, fencing, and asking what it should do."""

from collections.abc import Collection
from datetime import datetime
from typing import Any, NamedTuple

from django.db import IntegrityError, connection
from django.db.models import F
from django.db.models.functions import Now

from jobs.domain.states import BROADCAST_POOL
from jobs.models import BroadcastRun, NextRun, Node, Run
from jobs.store.broadcasts import expiry
from jobs.store.deliveries import can_deliver, deliverable
from jobs.store.facts import Claim, JobFacts, Row
from jobs.store.transactions import writing


class Orders(NamedTuple):
    """What a poll finds."""

    is_ours: bool  # False once the node has been declared lost.
    draining: bool
    all_paused: bool
    needs_planning: bool
    has_mail: bool
    has_broadcast: bool
    slots: dict[str, int]
    paused_pools: set[str]


def join(**values: Any) -> Node | None:
    """Add a node, or return None if another has its clone id."""
    try:
        with writing(impatient=True) as now:
            return Node.objects.create(started=now, heartbeat=now, **values)
    except IntegrityError:
        return None


def beat(node: Node, *, stopping: bool) -> bool:
    """Renew the lease. False means that the node has been declared lost."""
    ours = Node.objects.filter(id=node.id, token=node.token, ended=None)
    return bool(ours.update(heartbeat=Now(), stopping=stopping, version=F("version") + 1))


def fence(node: Node) -> list[Claim] | None:
    """After a step whose outcome is unknown: make sure that it can no longer commit, and see what we hold.

    Also renews the lease. None means that the node has been declared lost.
    """
    with writing(impatient=True) as now:
        ours = Node.objects.select_for_update().filter(id=node.id, token=node.token, ended=None)
        if (epoch := ours.values_list("epoch", flat=True).first()) is None:
            return None
        ours.update(epoch=epoch + 1, heartbeat=now)
        node.epoch = epoch + 1
        return taken_rows(NextRun.objects.filter(node=node))


def taken_rows(rows: Any) -> list[Claim]:
    split = len(Row._fields)
    values = rows.values_list(*Row._fields, *(f"job__{name}" for name in JobFacts._fields))
    return [Claim(Row(*each[:split]), JobFacts(*each[split:])) for each in values]


def leave(node: Node) -> None:
    with writing(impatient=True) as now:
        Node.objects.filter(id=node.id, token=node.token, ended=None).update(ended=now)


_PAUSED = "(paused AND (paused_until IS NULL OR paused_until > %(now)s))"
_ORDERS = f"""
    SELECT n.ended IS NULL, n.draining,
           EXISTS (SELECT 1 FROM schsite WHERE {_PAUSED}),
           EXISTS (SELECT 1 FROM schreplan)
               OR EXISTS (SELECT 1 FROM schconfig WHERE sccpauseduntil <= %(now)s),
           %(can_deliver)s
               AND EXISTS (SELECT 1 FROM schnotification WHERE state = 'pending' AND next_attempt <= %(now)s),
           EXISTS (SELECT 1 FROM schconfig
                   WHERE sccapptype = '{BROADCAST_POOL}' AND sccstart BETWEEN %(expired)s AND %(now)s
                     AND sccactive IN ('A', 'I') AND lower(coalesce(scchost, '')) IN ('', lower(n.host))
                     AND NOT EXISTS (SELECT 1 FROM schbrdcst
                                     WHERE jobrefnum = sccjobrefnum AND cloneid = n.clone_id))
    FROM schnode n WHERE n.id = %(node)s"""


def read_orders(node: Node, now: datetime) -> Orders | None:
    """Raw SQL, since an idle node does little else. None if the node's row is gone."""
    adapt = connection.ops.adapt_datetimefield_value
    params = {
        "node": node.id,
        "now": adapt(now),
        "expired": adapt(now - expiry()),
        "can_deliver": can_deliver(),
    }
    with connection.cursor() as cursor:
        cursor.execute(_ORDERS, params)
        if (flags := cursor.fetchone()) is None:
            return None
        cursor.execute(f"SELECT lower(trim(name)), slots, {_PAUSED} FROM schpool", params)
        pools = cursor.fetchall()
    slots = {name: count for name, count, _ in pools}
    orders = Orders(*map(bool, flags), slots, {name for name, _, paused in pools if paused})  # type: ignore[call-arg, arg-type]
    return orders._replace(has_mail=deliverable(now).exists()) if orders.has_mail else orders


def kill_requests(run_ids: Collection[int], *, of_broadcasts: bool) -> set[int]:
    model: Any = BroadcastRun if of_broadcasts else Run
    return set(model.objects.filter(id__in=run_ids, kill_requested=True).values_list("id", flat=True))
