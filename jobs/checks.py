"""Django system checks, for a host project's settings above all."""

from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.checks import Error, register
from django.core.exceptions import ImproperlyConfigured
from django.db import connection

from jobs.catalog.loading import load


@register()
def check_setup(**_: Any) -> list[Error]:
    errors = []
    try:
        load()
    except ImproperlyConfigured as error:
        errors.append(Error(str(error), id="jobs.E001"))
    if not settings.USE_TZ:
        errors.append(
            Error("The scheduler needs time zone support.", hint="Set USE_TZ = True.", id="jobs.E002")
        )
    if connection.vendor not in ("postgresql", "sqlite"):
        errors.append(
            Error("The scheduler needs PostgreSQL or SQLite as the default database.", id="jobs.E003")
        )
    if not apps.is_installed("django_q"):
        errors.append(
            Error(
                "The scheduler sends mail with django-q2.", hint='Install the app "django_q".', id="jobs.E004"
            )
        )
    return errors
