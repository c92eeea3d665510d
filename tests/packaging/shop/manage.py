"""A Django project from before the scheduler came, with its own users, time zone, sign-in and task queue."""

import os

from django.core.management import execute_from_command_line

if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "shop.settings"
    execute_from_command_line()
