"""What a store may schedule."""

from django.db.models.functions import Trim

from jobs.domain.states import SITE_STORE
from jobs.models import StoreCheck, StoreCommand


def commands_of_store(store_id: int) -> set[str]:
    rows = StoreCommand.objects.filter(store_id__in=(store_id, SITE_STORE), command__isnull=False)
    return set(rows.values_list(Trim("command"), flat=True))


def checks_of_command(store_id: int, command: str) -> dict[str, str]:
    """Label by name of the checks that CHKARRANG ties to a store's command."""
    scope = (store_id, SITE_STORE)
    arranged = StoreCommand.objects.alias(name=Trim("command")).filter(store_id__in=scope, name=command)
    rows = StoreCheck.objects.filter(store_id__in=scope, arrangements__store_command__in=arranged)
    return {row.name.strip(): str(row) for row in rows if row.name}
