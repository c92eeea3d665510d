"""How busy each node and pool is."""

from collections import Counter
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Count

from jobs.domain.states import BROADCAST_POOL, RunState
from jobs.models import BroadcastRun, NextRun, Node, Pool
from jobs.reports.cluster import Cluster

_RECENTLY = timedelta(days=7)


class Load(NamedTuple):
    pool: str
    used: int
    slots: int


class NodeState(NamedTuple):
    node: Node
    state: str  # alive, draining, stopping or silent.
    loads: list[Load]


class PoolState(NamedTuple):
    pool: Pool
    is_paused: bool
    used: int
    slots: int  # On all live nodes together.


def node_states(cluster: Cluster) -> list[NodeState]:
    """Every node that has not ended: also one that is silent and has yet to be declared lost."""
    used: Counter[tuple[int, str]] = Counter()
    taken = NextRun.objects.filter(node__isnull=False).values_list("node_id", "queue")
    for node_id, queue, count in taken.annotate(count=Count("*")):
        used[node_id, (queue or "").rpartition(":")[2]] += count
    broadcasts = BroadcastRun.objects.filter(state=RunState.RUNNING).values_list("node_id")
    for node_id, count in broadcasts.annotate(count=Count("*")):
        used[node_id, BROADCAST_POOL] += count
    states = []
    for node in Node.objects.filter(ended=None).order_by("clone_id"):
        slots = {pool: cluster.slots(node, pool) for pool in (*cluster.pools, *(node.pools or ()))}
        loads = [Load(pool, used[node.id, pool], count) for pool, count in slots.items()]
        states.append(NodeState(node, _state(node, cluster.now), [load for load in loads if any(load[1:])]))
    return states


def pool_states(cluster: Cluster, nodes: list[NodeState]) -> list[PoolState]:
    loads = [load for each in nodes if each.state != "silent" for load in each.loads]
    return [
        PoolState(
            pool,
            pool.is_paused(cluster.now),
            sum(load.used for load in loads if load.pool == name),
            sum(load.slots for load in loads if load.pool == name),
        )
        for name, pool in sorted(cluster.pools.items())
    ]


def recently_lost(now: datetime) -> list[Node]:
    return list(Node.objects.filter(lost=True, ended__gt=now - _RECENTLY).order_by("-ended")[:10])


def _state(node: Node, now: datetime) -> str:
    if not node.is_alive(now):
        return "silent"
    return "stopping" if node.stopping else "draining" if node.draining else "alive"
