"""django-q2, set up in `django_q_settings`."""

from collections.abc import Callable

import django
from django.core.management import call_command
from django.db import transaction

from benchmarks.job import Job, record
from benchmarks.programs import announce_ready, due_time

django.setup()

from django_q.cluster import Cluster  # noqa: E402
from django_q.models import Schedule  # noqa: E402
from django_q.tasks import async_task  # noqa: E402

_FUNCTION = f"{record.__module__}.{record.__name__}"


def install() -> None:
    call_command("migrate")


@transaction.atomic
def load(jobs: list[Job]) -> None:
    for job in jobs:
        if job.at is None:
            async_task(_FUNCTION, job.key)
    Schedule.objects.bulk_create(
        (Schedule(func=_FUNCTION, args=str(job.key), next_run=due_time(job)) for job in jobs if job.at),
        batch_size=2000,
    )


def caller() -> Callable[[int], object]:
    return lambda key: async_task(_FUNCTION, key)


def work() -> None:
    # All that `manage.py qcluster` does. The process then lives on until its children end.
    Cluster().start()
    announce_ready()
