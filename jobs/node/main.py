"""Starting a node, in the order that matters: check, fork the keeper, join, and only then start threads."""

import logging
import os
import signal
import sys
import time

from django.db import Error, connection, connections

from jobs import catalog
from jobs.alerts.postman import start_detached
from jobs.conf import config, has_mail_server
from jobs.domain.errors import Refused
from jobs.models import Node
from jobs.node import system
from jobs.node.crew import Crew, KeeperDied
from jobs.node.identity import Identity
from jobs.node.keeper import fork_keeper
from jobs.node.lease import Lease
from jobs.node.link import Link
from jobs.node.loop import Loop
from jobs.store import recovery
from jobs.store.cluster import require_own_database
from jobs.store.cycle.protocol import Contended
from jobs.store.planning import follow_time_zone
from jobs.store.schema.migrating import require_current_schema, require_unicode
from jobs.store.watching import watch_once

_SETTLE_SECONDS = 5
logger = logging.getLogger("jobs.node")


def run_node(identity: Identity) -> None:
    """Returns after a clean stop. Raises Refused if the node cannot start or go on."""
    catalog.commands()
    if connection.vendor == "postgresql":
        connection.settings_dict["OPTIONS"].setdefault("connect_timeout", 5)
    require_unicode()
    require_current_schema()
    require_own_database()
    _prepare_logging()
    system.allow_many_files()
    connections.close_all()
    sys.stdout.flush()

    lease = Lease()
    identity.keeper_pid, keeper = fork_keeper(lease, identity.mark, _settle_dead_node)
    system.adopt_orphans()
    crew = Crew(keeper)
    loop = Loop(crew)
    link = _join(identity, lease, crew)
    try:
        if loop.run(link):
            link.leave()
    except KeeperDied:
        _settle_dead_node(link.node.id)
        raise Refused(
            "The node's keeper process died, so its jobs were ended. Start the node again."
        ) from None
    keeper.close()
    os.waitpid(identity.keeper_pid, 0)


def _join(identity: Identity, lease: Lease, crew: Crew) -> Link:
    link = Link(identity, lease, crew)
    with link.guard:
        _warn_of_other_keys(link.node)
        has_seen_the_cluster = recovery.has_been_up_for(config().lease_seconds)
        try:  # Before the first claim, or nothing would ever be seen to be late.
            follow_time_zone()
            watch_once(judge_nodes=has_seen_the_cluster, judge_routes=False)
        except (Contended, Error):
            connection.close()
    with link.guard:
        link.open(has_seen_the_cluster=has_seen_the_cluster)
    return link


def _settle_dead_node(node_id: int) -> None:
    """What the keeper does last, once every process of the node's jobs is gone."""
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(2 * _SETTLE_SECONDS)  # If the database hangs, other nodes will do it.
    deadline = time.monotonic() + _SETTLE_SECONDS
    while time.monotonic() < deadline:
        try:
            recovery.declare_lost(node_id, "its process died")
            recovery.settle_orphans()
            if not recovery.has_orphans():
                break
        except (Contended, Error):
            connection.close()
        time.sleep(0.2)
    signal.alarm(0)
    if has_mail_server() or config().alert_to:
        start_detached()


def _warn_of_other_keys(node: Node) -> None:
    others = Node.objects.filter(ended=None).exclude(key_digest=node.key_digest)
    if hosts := sorted(set(others.values_list("host", flat=True))):
        logger.warning(
            "SECRET_KEY here differs from that on %s. Jobs and mail work, but a sign-in on one machine "
            "is not valid on the other. Set the same SECRET_KEY on all.",
            ", ".join(hosts),
        )


def _prepare_logging() -> None:
    """A host project may have no logging set up for us."""
    ours = logging.getLogger("jobs")
    if ours.level == logging.NOTSET:
        ours.setLevel(config().log_level)
    if not ours.hasHandlers():
        logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
