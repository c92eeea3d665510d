import io
import os
import sys
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import InterfaceError, OperationalError

from jobs.domain.errors import Invalid, SchedulerError
from jobs.management.subcommands import add_subcommands
from jobs.management.subcommands.terminal import Terminal, harmless
from jobs.store.schema.migrating import require_current_schema


class Command(BaseCommand):
    help = "List, add, control, export and import scheduled jobs. Each subcommand has its own --help."
    requires_system_checks: list[str] = []  # They load every page of the console.

    def add_arguments(self, parser: CommandParser) -> None:
        add_subcommands(parser)

    def handle(self, *_: Any, **options: Any) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # As TOML and JSON must be, whatever the locale.
        terminal = Terminal(self.stdout, self.stderr, options["json"])
        try:
            if options["needs_database"]:
                require_current_schema()
            options["run"](terminal, options)
            self.stdout.flush()
        except Invalid as invalid:
            raise CommandError(harmless(options["explain"](invalid))) from None
        except SchedulerError as error:
            raise CommandError(harmless(str(error))) from None
        except (OperationalError, InterfaceError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise CommandError(f"The database failed: {cause}") from None
        except BrokenPipeError:  # As with `| head`. Python would complain again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(141)
        except KeyboardInterrupt:
            sys.exit(130)
        finally:
            terminal.end_progress()
