"""The installation as a whole: its one row, pools, nodes and exclusive groups."""

from datetime import datetime, timedelta

from django.db import models
from django.db.models import Q

from jobs.models.base import OPTIONAL, Table, default


class Pausable(Table):
    paused = models.BooleanField(**default(False))
    paused_until = models.DateTimeField(**OPTIONAL)

    class Meta:
        abstract = True

    def is_paused(self, now: datetime) -> bool:
        return self.paused and (self.paused_until is None or now < self.paused_until)


class Site(Pausable):
    """The one row about the whole installation."""

    url = models.CharField(max_length=500, **OPTIONAL)  # The first SCHEDULER_URL, against restored copies.
    timezone = models.CharField(max_length=64, editable=False, **OPTIONAL)  # The TIME_ZONE of the plans.
    tallied_run = models.BigIntegerField(editable=False, **default(0))  # Runs up to this id are in Tally.

    class Meta:
        db_table = "schsite"

    def __str__(self) -> str:
        return "the scheduler"


class Pool(Pausable):
    name = models.CharField(max_length=20, unique=True)
    slots = models.PositiveSmallIntegerField("slots per node", **default(10))

    class Meta:
        db_table = "schpool"

    def __str__(self) -> str:
        return self.name


class Node(Table):
    """One start of `runscheduler`. A restart is a new row with the same clone id."""

    clone_id = models.CharField(max_length=200)
    host = models.CharField(max_length=128)
    pid = models.IntegerField()
    token = models.CharField(max_length=32, blank=True, **default(""))  # Also in its lock file.
    release = models.CharField(max_length=40)
    commands = models.JSONField()
    pools = models.JSONField(**OPTIONAL)  # Slots by name from --pool; NULL serves the pool table.
    key_digest = models.CharField(max_length=16)  # Of SECRET_KEY, to tell machines whose keys differ.
    started = models.DateTimeField()
    heartbeat = models.DateTimeField()
    lease = models.FloatField()
    epoch = models.IntegerField(**default(0))  # Raised to fence off a statement whose outcome is unknown.
    draining = models.BooleanField(**default(False))
    stopping = models.BooleanField(**default(False))
    ended = models.DateTimeField(**OPTIONAL)
    lost = models.BooleanField(**default(False))

    class Meta:
        db_table = "schnode"
        constraints = [
            models.UniqueConstraint(
                fields=["clone_id"], condition=Q(ended=None), name="schnode_one_per_clone"
            )
        ]

    def __str__(self) -> str:
        return self.clone_id

    def is_alive(self, now: datetime) -> bool:
        return self.ended is None and now < self.heartbeat + timedelta(seconds=self.lease)


class ExclusiveGroup(Table):
    """Locked to start a job of the group. The group is busy while `run_id` is running."""

    name = models.CharField(max_length=100, primary_key=True)
    run_id = models.BigIntegerField(**OPTIONAL)

    class Meta:
        db_table = "schgroup"


class OwnWrite(models.Model):
    """On SQLite, has a row only inside the scheduler's own transactions, so triggers can tell them apart."""

    class Meta:
        db_table = "schownwrite"
