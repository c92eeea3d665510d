"""The entry point of `manage.py` and `scheduler-admin`."""

import os
import signal
import sys
from argparse import ArgumentParser

from jobs import __version__


def main() -> None:
    if sys.argv[1:] in (["--version"], ["version"]):
        print(__version__)
        return
    if sys.argv[1:2] in (["runscheduler"], ["serve"]):
        # Being told to stop while Django still loads is a clean stop too.
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: os._exit(0))
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "scheduler_admin.settings")

    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line, handle_default_options

    options = ArgumentParser(add_help=False, allow_abbrev=False)
    options.add_argument("--settings")
    options.add_argument("--pythonpath")
    handle_default_options(options.parse_known_args()[0])
    try:
        # Left to Django, a bad setting would show as an unknown command, or as a traceback.
        django.setup()
        execute_from_command_line()
    except ImproperlyConfigured as error:
        sys.exit(f"Cannot start: {' '.join(str(error).split())}")
