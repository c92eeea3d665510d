"""Which nodes are alive, and what they can take."""

from datetime import datetime

from jobs.domain.states import BROADCAST_POOL
from jobs.models import Node, Pool, Site


def live_nodes(now: datetime) -> list[Node]:
    return [node for node in Node.objects.filter(ended=None).order_by("clone_id") if node.is_alive(now)]


class Cluster:
    """A snapshot of nodes and pools, in three queries, that can explain any number of jobs."""

    def __init__(self, now: datetime) -> None:
        self.now = now
        self.nodes = live_nodes(now)
        self.pools = {pool.name.strip().lower(): pool for pool in Pool.objects.all()}
        self.site = Site.objects.first() or Site()

    @property
    def pool_names(self) -> set[str]:
        return {*self.pools, *(name for node in self.nodes for name in node.pools or ())}

    def slots(self, node: Node, pool: str) -> int:
        # A node with pools of its own still takes broadcasts.
        if node.pools is not None and (pool in node.pools or pool != BROADCAST_POOL):
            return int(node.pools.get(pool, 0))
        return self.pools[pool].slots if pool in self.pools else 0

    def why_paused(self, pool: str) -> str | None:
        if self.site.is_paused(self.now):
            return "The scheduler is paused."
        if pool in self.pools and self.pools[pool].is_paused(self.now):
            return f"The pool {pool} is paused."
        return None

    def why_unserved(self, command: str, pool: str, host: str | None) -> str | None:
        """Why no live node could ever take such a job, with the remedy; None if one could."""
        return self._why_none_of(self.nodes, command, pool, host)

    def why_waiting(self, command: str, pool: str, host: str | None) -> str | None:
        """Why such a job would not start if it were due now; None if it would, given a free slot."""
        if reason := self.why_paused(pool) or self.why_unserved(command, pool, host):
            return reason
        working = [node for node in self.nodes if not node.draining and not node.stopping]
        return (
            "Every node for this job is draining."
            if self._why_none_of(working, command, pool, host)
            else None
        )

    def _why_none_of(self, nodes: list[Node], command: str, pool: str, host: str | None) -> str | None:
        if not nodes:
            return "No node is alive. Start one with manage.py runscheduler."
        host = (host or "").strip()
        if not (nodes := [node for node in nodes if not host or node.host.lower() == host.lower()]):
            return f"No live node has the host name {host}. Start one there, or change the allowed host."
        if not (nodes := [node for node in nodes if self.slots(node, pool)]):
            return (
                f"No live node serves the pool {pool}. Give it slots, or start a node with --pool {pool}=N."
            )
        if not any(command in node.commands for node in nodes):
            return f"No live node for this job knows the command {command}. Deploy it and restart the nodes."
        return None
