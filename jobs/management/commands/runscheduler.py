import socket
from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from jobs.conf import config
from jobs.domain.errors import Invalid, SchedulerError
from jobs.node.identity import Identity
from jobs.node.main import run_node
from jobs.store.cluster import read_pool
from jobs.store.schema.migrating import refusing_on_database_errors


class Command(BaseCommand):
    help = (
        "Run one node: it takes due jobs and runs them in worker processes. SIGTERM lets running jobs finish."
    )
    requires_system_checks = ["scheduler"]  # The others would load the whole console into every worker.

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--host", metavar="NAME", help="The host name that jobs are pinned to. Default: this machine's."
        )
        parser.add_argument(
            "--clone", metavar="ID", help="This node's id. Default: HOST-N, with the lowest free N."
        )
        parser.add_argument(
            "--pool",
            metavar="NAME=SLOTS",
            action="extend",
            nargs="+",
            help="Serve only these pools, and broadcasts. Default: every pool in the console.",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        host, clone = (options["host"] or socket.gethostname()).strip(), options["clone"]
        for option, name, longest in (("--host", host, 128), ("--clone", clone, 200)):
            if name is not None and not (0 < len(name) <= longest and name.isprintable()):
                raise CommandError(f"{option} takes a name of 1 to {longest} printable characters.")
        pools = options["pool"] and dict(map(_pool, options["pool"]))
        if not config().enabled:
            self.stdout.write("SCHEDULER_ENABLED is false, so this instance runs no job.")
            return
        try:
            with refusing_on_database_errors():
                run_node(Identity(host, clone, pools))
        except SchedulerError as error:
            raise CommandError(error) from None


def _pool(text: str) -> tuple[str, int]:
    try:
        return read_pool(*text.partition("=")[::2])
    except Invalid as invalid:
        raise CommandError(
            f"--pool {text}: it takes NAME=SLOTS. {' '.join(invalid.errors.values())}"
        ) from None
