"""Mail and channel messages, from being written to being delivered."""

from datetime import timedelta

from django.db import models
from django.db.models import Q

from jobs.domain.states import SITE_STORE
from jobs.models.base import LOOSE, OPTIONAL, Table, default
from jobs.models.jobs import Job
from jobs.models.stores import Store


class Notification(Table):
    """One message to one destination."""

    GIVE_UP_AFTER = timedelta(days=3)

    class Kind(models.TextChoices):
        FAILURE = "failure"
        GATHERED = "gathered", "More failures"
        RECOVERY = "recovery"
        OUTPUT = "output"
        PROBLEM = "problem"
        LATE = "late"
        STUCK = "stuck"
        PAUSED = "paused"
        NODE_LOST = "node-lost", "Node lost"
        MISSED_BROADCAST = "missed-broadcast", "Missed broadcast"

    class State(models.TextChoices):
        PENDING = "pending"
        SENT = "sent"
        FAILED = "failed", "Given up"
        NO_ADDRESS = "no-address", "No address"

    job = models.ForeignKey(Job, related_name="notifications", **OPTIONAL, **LOOSE)
    # The site for the site's own destinations, which a store's administrators must not see.
    store = models.ForeignKey(
        Store, db_column="storeent_id", related_name="+", **default(SITE_STORE), **LOOSE
    )
    kind = models.CharField(max_length=20, choices=Kind)
    # A mail address, or the label of a channel: its URL holds credentials and stays in the settings.
    destination = models.CharField(max_length=254, blank=True)
    subject = models.CharField(max_length=300)
    body = models.TextField()
    count = models.IntegerField(**default(1))  # Failures gathered in it.
    state = models.CharField(max_length=10, choices=State, **default("pending"))
    created = models.DateTimeField()
    due = models.DateTimeField()  # When it was first meant to leave.
    next_attempt = models.DateTimeField()
    attempts = models.IntegerField(**default(0))
    sent = models.DateTimeField(**OPTIONAL)
    last_error = models.TextField(**OPTIONAL)

    class Meta:
        db_table = "schnotification"
        indexes = [
            models.Index(
                fields=["next_attempt"], condition=Q(state="pending"), name="schnotification_pending"
            ),
            models.Index(fields=["job", "due"], name="schnotification_job"),
            models.Index(fields=["store", "id"], name="schnotification_store"),
        ]

    def __str__(self) -> str:
        return self.subject
