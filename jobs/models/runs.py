"""History: runs, broadcast runs, and their errors and output."""

from django.db import models
from django.db.models import Q

from jobs.domain.states import SITE_STORE, Reason, RunState
from jobs.models.base import LOOSE, OPTIONAL, Table, choices, default
from jobs.models.cluster import Node
from jobs.models.jobs import Job
from jobs.models.next_runs import WcsRun
from jobs.models.stores import Store


class Measured(models.Model):
    """What is recorded of both a run and one node's run of a broadcast."""

    value = models.BigIntegerField("return value", db_column="scsreturn", **OPTIONAL)
    text = models.TextField("return text", db_column="scsreturntext", **OPTIONAL)
    cpu = models.FloatField("CPU seconds", db_column="scscpu", **OPTIONAL)
    reason = models.CharField(max_length=10, db_column="scsreason", choices=choices(Reason), **OPTIONAL)
    memory = models.BigIntegerField("peak memory (KiB)", db_column="scsmemory", **OPTIONAL)
    progress = models.FloatField(db_column="scsprogress", **OPTIONAL)
    message = models.CharField("progress message", max_length=500, db_column="scsmessage", **OPTIONAL)
    kill_requested = models.BooleanField(db_column="scskill", editable=False, **default(False))

    class Meta:
        abstract = True


class Run(WcsRun, Measured):
    job = models.ForeignKey(Job, db_column="scsjobnbr", related_name="runs", **LOOSE)
    # The job's store, repeated so that a store's runs are one index range.
    store = models.ForeignKey(
        Store, db_column="scsstore", related_name="+", editable=False, **default(SITE_STORE), **LOOSE
    )
    # Noted while it runs, so that the Monitor finds its end however many runs started after it.
    is_long = models.BooleanField(db_column="scslong", editable=False, **default(False))

    class Meta:
        db_table = "schstatus"
        # Failures are found by `reason`, which a success leaves NULL: saving it then rewrites no index.
        indexes = [
            models.Index(fields=["job", "started"], name="schstatus_job"),
            models.Index(fields=["store", "started"], name="schstatus_time"),
            models.Index(
                fields=["job", "started"], condition=Q(reason__isnull=False), name="schstatus_job_failures"
            ),
            models.Index(
                fields=["store", "started"], condition=Q(reason__isnull=False), name="schstatus_failures"
            ),
            models.Index(fields=["store", "started"], condition=Q(is_long=True), name="schstatus_long"),
        ]


class RunError(Table):
    run = models.OneToOneField(
        Run, primary_key=True, db_column="scsinstrefnum", related_name="error", **LOOSE
    )
    text = models.TextField(db_column="scserror", **OPTIONAL)

    class Meta:
        db_table = "scherrorlog"


class BroadcastRun(Table, Measured):
    job = models.ForeignKey(Job, db_column="jobrefnum", related_name="broadcast_runs", **LOOSE)
    clone_id = models.CharField(max_length=200, db_column="cloneid")
    state = models.CharField(
        max_length=2,
        db_column="jobstate",
        choices=choices([RunState.RUNNING, RunState.COMPLETED, RunState.FAILED]),
        null=True,
    )
    start = models.DateTimeField("preferred start", db_column="prefstarttime", **OPTIONAL)
    started = models.DateTimeField(db_column="actlstarttime", **OPTIONAL)
    ended = models.DateTimeField(db_column="endtime", **OPTIONAL)
    result = models.CharField(max_length=1, **OPTIONAL)
    error = models.TextField(db_column="exceptioncode", **OPTIONAL)
    node = models.ForeignKey(Node, db_column="scsnode", related_name="+", editable=False, **OPTIONAL, **LOOSE)

    class Meta:
        db_table = "schbrdcst"
        indexes = [models.Index(fields=["node"], condition=Q(state="R"), name="schbrdcst_running")]
        constraints = [models.UniqueConstraint(fields=["job", "clone_id"], name="schbrdcst_once_a_node")]

    def __str__(self) -> str:
        return f"Broadcast {self.job_id} on {self.clone_id}"


class Chunk(Table):
    """A piece of output, covering bytes `position` to `until`. A gap between two pieces was dropped."""

    position = models.BigIntegerField()
    until = models.BigIntegerField()
    text = models.TextField()

    class Meta:
        abstract = True


class RunChunk(Chunk):
    run = models.ForeignKey(Run, related_name="chunks", **LOOSE)

    class Meta:
        db_table = "schoutput"
        constraints = [models.UniqueConstraint(fields=["run", "position"], name="schoutput_once")]


class BroadcastChunk(Chunk):
    run = models.ForeignKey(BroadcastRun, related_name="chunks", **LOOSE)

    class Meta:
        db_table = "schbrdcstoutput"
        constraints = [models.UniqueConstraint(fields=["run", "position"], name="schbrdcstoutput_once")]


class Tally(Table):
    """Runs started in one hour, so that charts need not count history."""

    store = models.ForeignKey(Store, db_column="storeent_id", related_name="+", **LOOSE)
    hour = models.DateTimeField()
    runs = models.BigIntegerField(**default(0))

    class Meta:
        db_table = "schtally"
        constraints = [models.UniqueConstraint(fields=["store", "hour"], name="schtally_once")]
