"""Django system checks, for a host project's settings above all."""

import os
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.checks import Error, Warning, register
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError
from django.db import connection

from jobs.catalog.loading import load
from jobs.conf import PARSERS, PREFIX
from jobs.domain.spellings import nearest


@register("scheduler")
def check_setup(**_: Any) -> list[Error]:
    errors = []
    try:
        load()
    except ImproperlyConfigured as error:
        # Raised, as Django would spread a returned error over several lines. --traceback shows the rest.
        raise CommandError(" ".join(str(error).split())) from error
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


@register("scheduler")
def check_spelling(**_: Any) -> list[Warning]:
    """Only near misses: other programs have variables with our prefix too."""
    unknown = {name.removeprefix(PREFIX) for name in os.environ if name.startswith(PREFIX)} - PARSERS.keys()
    return [
        Warning(f"{PREFIX}{name} is not a setting.", hint=f"Did you mean {PREFIX}{meant}?", id="jobs.W001")
        for name in sorted(unknown)
        if (meant := nearest(name, PARSERS, likeness=0.8))
    ]
