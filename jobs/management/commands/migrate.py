from typing import Any

from django.core.management import CommandError
from django.core.management.commands import migrate

from jobs.domain.errors import Refused
from jobs.store.schema.migrating import migration_lock


class Command(migrate.Command):
    """Django's `migrate`, under a lock, so that machines which start together do not collide."""

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            with migration_lock():
                return super().execute(*args, **options)
        except Refused as error:
            raise CommandError(error) from None
