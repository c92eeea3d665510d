"""drain, adopt, recover and test-alert."""

import socket
import time

from django.core.management import CommandError

from jobs.conf import config
from jobs.domain.errors import NotFound, Refused
from jobs.domain.spellings import count_of, parse_seconds
from jobs.domain.states import RunState
from jobs.management.subcommands.arguments import Options, Subcommands, checked, operator
from jobs.management.subcommands.tailing import POLL_SECONDS
from jobs.management.subcommands.terminal import Terminal, table
from jobs.models import BroadcastRun, NextRun, Node
from jobs.reports.clock import database_now
from jobs.reports.cluster import live_nodes
from jobs.store import cluster
from jobs.store.transactions import writing


def register(subcommands: Subcommands) -> None:
    parser = subcommands.add("drain", drain)
    parser.add_argument("nodes", nargs="*", metavar="node", help="a clone id or a host name")
    parser.add_argument("--all", action="store_true", help="every node")
    parser.add_argument("--wait", action="store_true", help="return when they run nothing")
    parser.add_argument(
        "--timeout", type=checked(parse_seconds), help="give up waiting after this long, and exit 1"
    )
    parser.add_argument("--resume", action="store_true", help="take runs again")
    subcommands.add("adopt", adopt)
    subcommands.add("recover", recover)
    parser = subcommands.add("test-alert", send_test_alert)
    parser.add_argument("addresses", nargs="*", metavar="address", help="also mail this address")


def drain(terminal: Terminal, options: Options) -> None:
    """Let nodes finish their runs and take no more (default: this machine's)."""
    live = live_nodes(database_now())
    nodes = live if options["all"] else _named(live, options["nodes"] or [socket.gethostname()])
    with writing():
        for node in nodes:
            cluster.set_draining(node.clone_id, not options["resume"], operator())
    names, running = [node.clone_id for node in nodes], _running(nodes)
    waits = (options["wait"] or options["timeout"] is not None) and not options["resume"]
    began, at_first = time.monotonic(), running
    while waits and running:
        if options["timeout"] is not None and time.monotonic() - began >= options["timeout"]:
            raise CommandError(f"Gave up waiting for {count_of(running, 'run')}. The nodes go on draining.")
        terminal.progress("Runs finished", max(at_first - running, 0), at_first)
        time.sleep(POLL_SECONDS)
        running = _running(nodes)
    verb = "Resumed" if options["resume"] else "Draining" if running else "Drained"
    sentence = (
        f"{verb} {', '.join(names)}: {count_of(running, 'run')} going." if names else "No node is alive."
    )
    terminal.result({"nodes": names, "draining": not options["resume"], "running": running}, sentence)


def adopt(terminal: Terminal, options: Options) -> None:
    """Make a copied database this installation's, so that its jobs run and its mail leaves."""
    cluster.adopt(operator())
    url = config().url
    terminal.result(
        {"url": url}, f"This database now belongs to {url or 'installations with no SCHEDULER_URL'}."
    )


def recover(terminal: Terminal, options: Options) -> None:
    """Settle the runs of lost nodes and send waiting mail, with no node."""
    from jobs.alerts.delivery import deliver_due
    from jobs.store.watching import watch_once

    cluster.require_own_database()
    settled, mail = watch_once(), deliver_due()
    sentence = f"Settled {count_of(settled, 'lost run')}, and sent {count_of(mail['sent'], 'notification')}."
    terminal.result({"settled": settled, **mail}, sentence)
    if mail["failed"]:
        raise CommandError(
            f"{count_of(mail['failed'], 'notification')} could not be sent. See Notifications."
        )


def send_test_alert(terminal: Terminal, options: Options) -> None:
    """Send a test message to every destination in SCHEDULER_ALERT_TO."""
    from jobs.alerts.trying import try_destinations

    if not (results := try_destinations(options["addresses"])):
        raise Refused("There is no destination. Set SCHEDULER_ALERT_TO, or give an address.")
    terminal.result(
        [{"destination": label, "error": error} for label, error in results],
        table(("DESTINATION", "RESULT"), ((label, error or "sent") for label, error in results)),
    )
    if failed := sum(error is not None for _, error in results):
        raise CommandError(f"{failed} of {count_of(len(results), 'destination')} failed.")


def _named(live: list[Node], names: list[str]) -> list[Node]:
    nodes = []
    for name in names:
        if not (
            found := [node for node in live if name.lower() in (node.clone_id.lower(), node.host.lower())]
        ):
            others = ", ".join(node.clone_id for node in live) or "none"
            raise NotFound(f"No live node has the clone id or host name {name}. Live nodes: {others}.")
        nodes += [node for node in found if node not in nodes]
    return nodes


def _running(nodes: list[Node]) -> int:
    """A node that dies meanwhile runs nothing more, so it is not waited for."""
    alive = [node for node in live_nodes(database_now()) if node in nodes]
    broadcasts = BroadcastRun.objects.filter(node__in=alive, state=RunState.RUNNING)
    return NextRun.objects.filter(node__in=alive).count() + broadcasts.count()
