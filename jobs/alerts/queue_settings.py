"""How django-q2 is set up inside the delivery process. A host project's own Q_CLUSTER plays no part."""

from typing import Any

from jobs.conf import config, has_mail_server

QUEUE_PREFIX = "scheduler-notifications-"
MAIL_WORKERS = 3
TASK_SECONDS = 90


def queue_settings(identity: str) -> dict[str, Any]:
    """Each process has a queue to itself, since django-q2 deletes tasks signed with another SECRET_KEY."""
    channels = sum("://" in destination for destination in config().alert_to)
    return {
        "name": QUEUE_PREFIX + identity,
        "orm": "default",
        "broker_class": "jobs.alerts.broker.PatientBroker",
        # A worker for each channel, so that one that hangs holds up nothing else.
        "workers": max(channels + MAIL_WORKERS * has_mail_server(), 1),
        "bulk": 10,
        "poll": 0.1,
        "timeout": TASK_SECONDS,
        "retry": TASK_SECONDS + 10,
        "ack_failures": True,  # Attempts are counted on the notification.
        "save_limit": -1,
        "scheduler": False,
        "cache": "none of the project's",  # It would hold the cluster's statistics.
    }
