"""Declaring nodes lost, and settling the runs that they leave behind."""

from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef

from jobs.conf import console_url
from jobs.domain.results import Result
from jobs.domain.states import Reason, RunState
from jobs.models import BroadcastRun, NextRun, Node, Notification
from jobs.reports.clock import database_now, database_uptime
from jobs.store import notices
from jobs.store.broadcasts import finish_broadcast
from jobs.store.cycle import open_engine
from jobs.store.endings import Ending
from jobs.store.finishing import finish
from jobs.store.nodes import taken_rows
from jobs.store.rows import batches
from jobs.store.transactions import Wake, writing

# A node kills its own jobs when its lease runs out. Others wait this much longer, so that it has done so.
MARGIN = timedelta(seconds=3)
_NODE_IS_GONE = ~Exists(Node.objects.filter(id=OuterRef("node_id"), ended=None))


def has_been_up_for(lease_seconds: float) -> bool:
    """Straight after the database's own outage, every node looks silent and most are about to come back."""
    return database_uptime() > timedelta(seconds=lease_seconds)


def silent_nodes(now: datetime) -> list[Node]:
    nodes = Node.objects.filter(ended=None).defer("commands")
    return [node for node in nodes if not node.is_alive(now - MARGIN)]


def declare_lost(node_id: int, why: str, *, only_if_silent: bool = False) -> None:
    """From this commit on, the node can store nothing. Its runs remain for `settle_orphans`."""
    with writing(Wake.ORDERS, impatient=True) as now:
        node = Node.objects.select_for_update().filter(id=node_id, ended=None).first()
        if node is None or (only_if_silent and node.is_alive(now - MARGIN)):
            return
        Node.objects.filter(id=node_id).update(ended=now, lost=True)
        body = (
            f"The node {node} on {node.host} is lost: {why}. Its runs count as lost.\n{console_url()}/nodes/"
        )
        notices.alert_site(Notification.Kind.NODE_LOST, f"Node lost: {node}", body, now)


def has_orphans() -> bool:
    return (
        NextRun.objects.filter(_NODE_IS_GONE, node__isnull=False).exists()
        or BroadcastRun.objects.filter(_NODE_IS_GONE, node__isnull=False, state=RunState.RUNNING).exists()
    )


def settle_orphans() -> int:
    """Fail the runs of ended nodes, and give back what they had not started. Returns how many runs."""
    now, settled = database_now(), 0
    claims = taken_rows(NextRun.objects.filter(_NODE_IS_GONE, node__isnull=False))
    for batch in batches(claims):
        endings = [
            Ending(claim, now, _lost(claim.row.queue) if claim.row.run_id else None) for claim in batch
        ]
        left = finish(open_engine(), None, endings)
        settled += sum(ending.result is not None for ending in endings if ending not in left)
    for run in BroadcastRun.objects.filter(_NODE_IS_GONE, node__isnull=False, state=RunState.RUNNING):
        settled += finish_broadcast(run.id, _lost(run.clone_id), now)
    return settled


def _lost(node: str | None) -> Result:
    return Result(
        Reason.LOST.value, error=f"The node ({node}) was lost during this run, which may be partly done."
    )
