import os
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, call_command
from django.db import connections

from jobs.conf import BOUND_URL_VARIABLE, config, console_url
from jobs.demo import has_live_examples
from jobs.domain.errors import SchedulerError
from jobs.management.serving import Supervisor, listen_on
from jobs.store.cluster import require_own_database
from jobs.store.people import create_first_admin
from jobs.store.schema.migrating import refusing_on_database_errors


class Command(BaseCommand):
    help = "Migrate, then run the console and one node until Ctrl-C."
    requires_system_checks = []  # They run in `handle`, once the demo's commands are listed.

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--bind", default="127.0.0.1:8000", metavar="HOST:PORT", help="Default: %(default)s."
        )
        parser.add_argument(
            "--demo", action="store_true", help="Add example stores and jobs, and a second node."
        )

    def handle(self, *args: Any, **options: Any) -> None:
        if options["demo"]:
            _list_demo_commands()
        self.check(tags=["scheduler"])
        try:
            listener, os.environ[BOUND_URL_VARIABLE] = listen_on(options["bind"])
            with refusing_on_database_errors():
                self._prepare_database(demo=options["demo"])
            connections.close_all()
            Supervisor(listener, nodes=config().enabled * (1 + options["demo"])).run(console_url())
        except SchedulerError as error:
            raise CommandError(error) from None

    def _prepare_database(self, *, demo: bool) -> None:
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
        if config().enabled:
            require_own_database()
        if password := create_first_admin():
            self.stdout.write("Sign in as admin. This is shown once; manage.py resetadmin makes a new one.")
            self.stdout.write(f"Password: {password}")
            self.stdout.flush()
        if demo:
            from jobs.demo.examples import install_demo

            install_demo()
        elif has_live_examples():
            _list_demo_commands()
            self.stdout.write("The example jobs of --demo are still here, and run until you delete them.")


def _list_demo_commands() -> None:
    """In the environment, so that the console and the nodes inherit it."""
    modules = config().modules
    if modules is None:
        modules = ("scheduled",) if Path("scheduled.py").is_file() else ()
    os.environ["SCHEDULER_MODULES"] = ",".join((*modules, "jobs.demo.commands"))
    config.cache_clear()
