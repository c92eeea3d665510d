from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from jobs.domain.access import Actor
from jobs.domain.errors import SchedulerError
from jobs.store.people import FIRST_ADMIN, reset_password


class Command(BaseCommand):
    help = "Print a new random password for a user, reactivate them, and end a sign-in lockout."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username", nargs="?", default=FIRST_ADMIN, help="default: %(default)s")

    def handle(self, *, username: str, **_: Any) -> None:
        try:
            password = reset_password(username, Actor("resetadmin", "cli"))
        except SchedulerError as error:
            raise CommandError(str(error)) from None
        self.stdout.write(f"The new password of {username} is: {password}")
