"""Each job's next or current run (SCHACTIVE)."""

from django.db import models
from django.db.models import Q

from jobs.domain.states import DEFAULT_PRIORITY, RunState
from jobs.models.base import LOOSE, OPTIONAL, Table, choices, default
from jobs.models.cluster import Node
from jobs.models.jobs import Job


class WcsRun(Table):
    """The columns that SCHACTIVE and SCHSTATUS share."""

    id = models.BigAutoField(primary_key=True, db_column="scsinstrefnum")
    start = models.DateTimeField("preferred start", db_column="scsprefstart")
    state = models.CharField(max_length=2, db_column="scsstate", choices=choices(RunState))
    started = models.DateTimeField(db_column="scsactlstart", **OPTIONAL)
    ended = models.DateTimeField(db_column="scsend", **OPTIONAL)
    attempts_left = models.IntegerField(db_column="scsattleft", **OPTIONAL)
    retry_of = models.BigIntegerField(db_column="scsinstrecov", **OPTIONAL)
    queue = models.CharField(max_length=360, db_column="scsqueue", **OPTIONAL)
    result = models.CharField(max_length=1, db_column="scsresult", **OPTIONAL)
    policy = models.IntegerField(db_column="scssequence", **OPTIONAL)

    due = models.DateTimeField(db_column="scsdue", editable=False, **OPTIONAL)
    attempt = models.IntegerField(db_column="scsattempt", editable=False, **OPTIONAL)
    manual = models.BooleanField(db_column="scsmanual", editable=False, **default(False))
    node = models.ForeignKey(Node, db_column="scsnode", related_name="+", editable=False, **OPTIONAL, **LOOSE)

    class Meta:
        abstract = True


_OURS = {"editable": False, **OPTIONAL}
_FLAG = {"editable": False, **default(False)}


class NextRun(WcsRun):
    """A job's next or current run. One row a job prevents overlap; `node` is set while it is taken."""

    job = models.OneToOneField(Job, db_column="scsjobnbr", related_name="next_run", **LOOSE)
    priority = models.IntegerField(db_column="scspriority", **default(DEFAULT_PRIORITY))

    # The rest of the Turn.
    upcoming = models.DateTimeField(db_column="scsupcoming", **_OURS)
    checked = models.BooleanField(db_column="scschecked", **_FLAG)

    # What the planner decided, so that claiming needs no rule. `route` is NULL unless a node may take it.
    route = models.CharField(max_length=150, db_column="scsroute", **_OURS)
    command = models.CharField(max_length=254, db_column="scscommand", **_OURS)
    fresh_until = models.DateTimeField(db_column="scsfreshuntil", **_OURS)  # Later, Python decides first.
    careful = models.BooleanField(db_column="scscareful", **_FLAG)  # Even a success has consequences.
    fault = models.TextField(db_column="scsfault", **_OURS)  # The run will fail with this message.
    late_after = models.IntegerField(db_column="scslateafter", **_OURS)
    paused = models.BooleanField(db_column="scspaused", **_FLAG)
    blocked_by = models.CharField(
        max_length=100, db_column="scsblockedby", **_OURS
    )  # A busy exclusive group.
    anchor = models.DateTimeField(db_column="scsanchor", **_OURS)  # The job's start when this was planned,
    fingerprint = models.IntegerField(db_column="scsfingerprint", **_OURS)  # and the rest of its schedule.
    alerted = models.BooleanField(db_column="scsalerted", **_FLAG)  # As overdue if waiting, else as stuck.

    # Requests that the planner has yet to honour.
    moved = models.BooleanField(db_column="scsmoved", **_FLAG)  # SQL set the start.
    ranked = models.BooleanField(db_column="scsranked", **_FLAG)  # SQL set the priority.
    again = models.DateTimeField(db_column="scsagain", **_OURS)  # The due time of a run to follow this one,
    again_manual = models.BooleanField(
        db_column="scsagainmanual", **_FLAG
    )  # by Run now or by an upstream job.

    # While taken. `run` is NULL until the check and the policy have let it start.
    ticket = models.BigIntegerField(db_column="scsticket", **_OURS)
    run = models.ForeignKey("Run", db_column="scsrun", related_name="+", **_OURS, **LOOSE)

    class Meta:
        db_table = "schactive"
        indexes = [
            models.Index(
                fields=["route", "priority", "start", "id"],
                condition=Q(route__isnull=False),
                name="schactive_claimable",
            ),
            models.Index(fields=["start"], condition=Q(node=None, paused=False), name="schactive_waiting"),
            models.Index(fields=["node"], condition=Q(node__isnull=False), name="schactive_taken"),
            models.Index(
                fields=["blocked_by", "-priority", "start"],
                condition=Q(blocked_by__isnull=False),
                name="schactive_blocked",
            ),
        ]

    def __str__(self) -> str:
        return f"Next run of job {self.job_id}"
