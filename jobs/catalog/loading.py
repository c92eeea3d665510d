"""Importing the modules that define commands, on first use."""

import sys
import traceback
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import module_has_submodule

from jobs.catalog.entries import CHECKS, COMMANDS, Check, Command
from jobs.catalog.registries import REGISTRIES, Registry
from jobs.conf import config


@cache
def load() -> None:
    """Import each app's `scheduled.py` and SCHEDULER_MODULES. Raises ImproperlyConfigured if one fails."""
    named = config().modules
    if named is None:
        named = ("scheduled",) if Path("scheduled.py").is_file() else ()
    if named and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    of_apps = [
        f"{app.name}.scheduled"
        for app in apps.get_app_configs()
        if module_has_submodule(app.module, "scheduled")
    ]
    for module in (*of_apps, *named):
        try:
            import_module(module)
        except (Exception, SystemExit) as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = "" if frame.filename.startswith("<") else f" at {frame.filename}:{frame.lineno}"
            raise ImproperlyConfigured(
                f"The module of commands {module!r} cannot be imported "
                f"({type(error).__name__}: {error}{place}). Mend it, or correct SCHEDULER_MODULES."
            ) from error
    for command in COMMANDS.values():
        try:
            _ = command.parameters
        except NameError as error:
            raise ImproperlyConfigured(
                f"An annotation of the command {command.name} cannot be read ({error}). "
                "Import that name at run time."
            ) from error


def commands() -> dict[str, Command]:
    load()
    return COMMANDS


def checks() -> dict[str, Check]:
    load()
    return CHECKS


def registries() -> dict[str, Registry[Any]]:
    load()
    return REGISTRIES
