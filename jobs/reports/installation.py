"""Telling one installation's database from another's."""

from django.db.migrations.recorder import MigrationRecorder


def installed_at() -> float:
    """When the scheduler's tables were made, as a timestamp. It survives a dump and restore."""
    first = MigrationRecorder.Migration.objects.filter(app="jobs").order_by("id").first()
    return first.applied.timestamp() if first else 0.0
