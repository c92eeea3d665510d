"""The periodic look over the whole cluster. Any node may do it, and no leader is needed."""

from collections.abc import Callable
from datetime import datetime
from functools import partial

from jobs.models import Notification
from jobs.reports.clock import database_now
from jobs.store import broadcasts, groups, overdue, recovery, tallies
from jobs.store.control import end_expired_pauses
from jobs.store.planning import plan_queued
from jobs.store.transactions import Wake, reading, writing

Kind = Notification.Kind


def plan_pending() -> bool:
    """End expired pauses, and plan a batch of hand-edited jobs. Says whether there may be more."""
    with writing(Wake.RUNS, impatient=True) as now:
        has_more = end_expired_pauses(now)
    return plan_queued() > 0 or has_more


def watch_once(
    *, judge_nodes: bool | Callable[[datetime], bool] = True, judge_routes: bool = True, thorough: bool = True
) -> int:
    """Look in one transaction, and then act on what was found. Returns the number of lost runs settled.

    A caller that has only just connected cannot tell a lost node from one that is about to come back, nor
    a job that no node takes from one whose node is starting too; it leaves those judgements for later.
    """
    with reading():
        now = database_now()
        may_judge = judge_nodes(now) if callable(judge_nodes) else judge_nodes
        silent = recovery.silent_nodes(now) if may_judge else []
        has_orphans = bool(silent) or recovery.has_orphans()
        late, unserved = overdue.find_overdue(now, unserved_too=judge_routes)
        stuck = overdue.find_stuck(now)
        expired = broadcasts.expired_broadcasts(now, however_old=thorough)
        stalled = groups.stalled_groups()
        untallied = tallies.has_untallied_runs()
    for node in silent:
        recovery.declare_lost(node.id, f"no heartbeat for over {node.lease:g} seconds", only_if_silent=True)
    settled = recovery.settle_orphans() if has_orphans else 0
    actions: list[tuple[object, Wake | None, Callable[[datetime], None]]] = [
        (late, Wake.ORDERS, partial(overdue.alert_once, Kind.LATE, late)),
        (unserved, Wake.ORDERS, partial(overdue.alert_once, Kind.PROBLEM, unserved)),
        (stuck, Wake.ORDERS, partial(overdue.alert_once, Kind.STUCK, stuck)),
        (expired, None, partial(broadcasts.expire_broadcasts, expired)),
        (stalled, Wake.RUNS, partial(groups.unblock_all, stalled)),
        (untallied, None, tallies.tally_runs),
    ]
    for found, wake, act in actions:
        if found:
            with writing(wake, impatient=True) as now:
                act(now)
    return settled
