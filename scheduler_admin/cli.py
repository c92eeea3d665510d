"""The entry point of `manage.py` and `scheduler-admin`."""

import os
import signal
import sys


def main() -> None:
    if sys.argv[1:2] in (["runscheduler"], ["serve"]):
        # Being told to stop while Django still loads is a clean stop too.
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: os._exit(0))
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "scheduler_admin.settings")

    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line

    try:
        django.setup()
        execute_from_command_line()
    except ImproperlyConfigured as error:
        sys.exit(f"Cannot start: {error}")
