"""The delivery process. django-q2 reads its settings on import, so they are replaced before Django loads."""

import logging
import multiprocessing
import os
import sys
from uuid import uuid4

import django
from django.conf import settings

from jobs.alerts.queue_settings import queue_settings
from jobs.domain.errors import Refused


def main() -> None:
    os.environ.pop("Q_CLUSTER_NAME", None)
    multiprocessing.set_start_method("fork")
    settings.Q_CLUSTER = queue_settings(uuid4().hex)
    database = settings.DATABASES["default"]
    database["CONN_MAX_AGE"] = 60  # Otherwise django-q2 connects again for every poll.
    database.get("OPTIONS", {}).pop("pool", None)  # A pool's threads do not survive a fork.
    django.setup()
    logging.getLogger("django-q").setLevel(logging.WARNING)

    from jobs.alerts.office import Office

    try:
        Office().run()
    except Refused as refusal:
        sys.exit(f"No notification is delivered. {refusal}")


if __name__ == "__main__":
    main()
