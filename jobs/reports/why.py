"""Why a job is or is not running."""

from typing import NamedTuple

from jobs.domain.states import ACTIVE_STATUSES, BROADCAST_POOL, JobStatus, When
from jobs.models import Health, Job, NextRun
from jobs.reports.broadcast_grid import GridRow
from jobs.reports.cluster import Cluster
from jobs.reports.job_list import LATE_AFTER


class Standing(NamedTuple):
    state: str
    why: str
    is_trouble: bool = False


_SETTLED: dict[str, Standing] = {
    JobStatus.DELETED: Standing("deleted", "It is deleted, and will not run again. Its history stays."),
    JobStatus.ENDED: Standing("ended", "It has no due time left. Run now runs it again."),
    JobStatus.NOT_CONFIGURED: Standing(
        "not configured", "It is not configured, and never runs until it is resumed."
    ),
}


def standing_of(job: Job, row: NextRun | None, health: Health | None, cluster: Cluster) -> Standing:
    """Of any job but a broadcast."""
    if row and row.node_id is not None:
        return _taken(row, cluster)
    if job.status in _SETTLED:
        return _SETTLED[job.status]
    if health and health.problem:
        return Standing("broken", health.problem, True)
    if job.status not in ACTIVE_STATUSES and not (row and row.route):
        if health and job.pause_after and health.final_failures >= job.pause_after:
            return Standing(
                "paused", "It is paused, having failed too often in a row. Mend it, then resume it.", True
            )
        return Standing("paused", "It is paused. Times that pass meanwhile are not made up for.")
    obstacle = cluster.why_waiting(job.command.strip(), job.pool_name, job.host)
    if obstacle:
        return Standing("blocked", obstacle, True)
    if row:
        return _waiting(job, row, cluster)
    if job.when:
        event = (
            "one of the jobs before it fails"
            if job.when == When.FAILURE
            else "all the jobs before it have succeeded"
        )
        return Standing("scheduled", f"It runs when {event}.")
    return Standing("pending", "A node is about to plan its first run.")


def standing_of_broadcast(row: GridRow, cluster: Cluster) -> Standing:
    if row.state == "not run":
        return Standing(row.state, "It ended before any node ran it.")
    if row.state == "pending":
        if obstacle := cluster.why_waiting(row.job.command, BROADCAST_POOL, row.job.host):
            return Standing("blocked", obstacle, True)
        if cell := next((cell for cell in row.cells if cell.obstacle), None):
            return Standing(row.state, f"It waits for {cell.clone_id}. {cell.obstacle}", True)
    return Standing(row.state, "It runs once on every node, until it expires.")


def _taken(row: NextRun, cluster: Cluster) -> Standing:
    node = next((node for node in cluster.nodes if node.id == row.node_id), None)
    if node is None:
        return Standing("suspect", "Its node has gone silent. The next live node will settle the run.", True)
    if row.run_id is None:
        return Standing("waiting", f"{node} has taken it, and starts it once its check agrees.")
    if row.alerted:
        return Standing("stuck", f"It has been running on {node} for far longer than usual.", True)
    return Standing("running", f"It is running on {node}.")


def _waiting(job: Job, row: NextRun, cluster: Cluster) -> Standing:
    if row.fault:
        return Standing("broken", row.fault, True)
    if row.start <= cluster.now:
        is_late = cluster.now - row.start > LATE_AFTER
        held_by = (
            f"another job of the exclusive group {row.blocked_by} to end"
            if row.blocked_by
            else f"a free slot in the pool {job.pool_name}"
        )
        return Standing("late" if is_late else "queued", f"It is due, and waits for {held_by}.", is_late)
    if (row.attempt or 1) > 1:
        return Standing("retrying", f"It failed, and waits for attempt {row.attempt} of {job.retries + 1}.")
    return Standing("scheduled", "Nothing is in its way: it waits for its time.")
