"""The figures behind `/metrics`. Each reads an index range whose length does not depend on history."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Count, Max, Min

from jobs.domain.states import ACTIVE_STATUSES
from jobs.models import Health, NextRun, Node, Notification, Run, Store
from jobs.reports.cluster import Cluster
from jobs.reports.nodes import Load, node_states


class Queue(NamedTuple):
    length: int = 0
    wait: float = 0  # Seconds, of the oldest.


class Vitals(Cluster):
    def silences(self) -> dict[str, float]:
        """Of nodes past their lease too, until another node declares them lost."""
        beats = Node.objects.filter(ended=None).values_list("clone_id", "heartbeat")
        return {clone_id: self._since(heartbeat) for clone_id, heartbeat in beats}

    def loads(self) -> list[Load]:
        """Each pool's, on all live nodes together."""
        loads = [load for node in node_states(self) if node.state != "silent" for load in node.loads]
        return [
            Load(
                pool,
                sum(load.used for load in loads if load.pool == pool),
                sum(load.slots for load in loads if load.pool == pool),
            )
            for pool in self._pool_names()
        ]

    def queues(self) -> dict[str, Queue]:
        queues = dict.fromkeys(self._pool_names(), Queue())
        due = NextRun.objects.filter(node=None, paused=False, start__lte=self.now, route__isnull=False)
        for route, count, oldest in due.values_list("route").annotate(Count("id"), Min("start")):
            pool = (route or "").partition("\n")[0]
            length, wait = queues.get(pool, Queue())
            queues[pool] = Queue(length + count, max(wait, self._since(oldest)))
        return queues

    def runs_started(self) -> int:
        """The highest run id, which removing old history does not lower."""
        return max(Run.objects.aggregate(highest=Max("id"))["highest"] or 0, self.site.tallied_run)

    def recent_failures(self) -> int:
        # Naming the stores lets the index on (store, started) serve.
        stores = list(Store.objects.values_list("id", flat=True))
        since = self.now - timedelta(hours=1)
        return Run.objects.filter(store_id__in=stores, started__gte=since, reason__isnull=False).count()

    def jobs_failing(self) -> int:
        return Health.objects.filter(failures__gt=0, job__status__in=ACTIVE_STATUSES).count()

    def jobs_broken(self) -> int:
        return Health.objects.filter(problem__isnull=False, job__status__in=ACTIVE_STATUSES).count()

    def pending_notifications(self) -> Queue:
        pending = Notification.objects.filter(state=Notification.State.PENDING, due__lte=self.now)
        found = pending.aggregate(count=Count("id"), oldest=Min("due"))
        return Queue(found["count"], self._since(found["oldest"] or self.now))

    def _pool_names(self) -> set[str]:
        return {*self.pools, *(pool for node in self.nodes for pool in node.pools or ())}

    def _since(self, moment: datetime) -> float:
        return max((self.now - moment).total_seconds(), 0)
