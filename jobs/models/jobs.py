"""Jobs (SCHCONFIG), and the small tables that hang on one."""

from django.db import models
from django.db.models import Q
from django.db.models.functions import Coalesce, Lower, Now

from jobs.domain.states import BROADCAST_POOL, DEFAULT_POOL, SITE_MEMBER, SITE_STORE, JobStatus, Policy, When
from jobs.models.base import LOOSE, OPTIONAL, Table, choices, default
from jobs.models.calendars import Calendar
from jobs.models.stores import Member, Store

SORTABLE_TITLE = Lower(Coalesce("title", "command"))


def _where_set(field: str) -> Q:
    return Q(**{f"{field}__isnull": False})


class Job(Table):
    id = models.BigAutoField(primary_key=True, db_column="sccjobrefnum")
    host = models.CharField(max_length=128, db_column="scchost", **OPTIONAL)
    member = models.ForeignKey(Member, related_name="jobs", **default(SITE_MEMBER), **LOOSE)
    store = models.ForeignKey(
        Store, db_column="storeent_id", related_name="jobs", **default(SITE_STORE), **LOOSE
    )
    retry_delay = models.IntegerField(db_column="sccrecdelay", **default(0))
    retries = models.IntegerField(db_column="sccrecatt", **default(0))
    command = models.CharField(max_length=254, db_column="sccpathinfo")
    query = models.CharField(max_length=3000, db_column="sccquery", **OPTIONAL)
    start = models.DateTimeField(db_column="sccstart", db_default=Now(), blank=True)
    interval = models.IntegerField(db_column="sccinterval", **OPTIONAL)
    priority = models.IntegerField(db_column="sccpriority", **default(0))
    policy = models.IntegerField(
        db_column="sccsequence", choices=[(policy.value, policy.label) for policy in Policy], **default(0)
    )
    status = models.CharField(max_length=1, db_column="sccactive", choices=choices(JobStatus), **default("A"))
    pool = models.CharField(max_length=20, db_column="sccapptype", **OPTIONAL)
    check_name = models.CharField("check", max_length=254, db_column="interfacename", **OPTIONAL)
    description = models.CharField(max_length=3000, db_column="sccdescription", **OPTIONAL)

    title = models.CharField(max_length=254, db_column="scctitle", **OPTIONAL)
    sender = models.CharField(max_length=1000, db_column="sccsender", **OPTIONAL)
    timeout = models.IntegerField(db_column="scctimeout", **OPTIONAL)
    cron = models.CharField(max_length=254, db_column="scccron", **OPTIONAL)
    timezone = models.CharField(max_length=64, db_column="scctimezone", **OPTIONAL)
    end = models.DateTimeField(db_column="sccend", **OPTIONAL)
    calendar = models.ForeignKey(Calendar, db_column="scccalendar", related_name="jobs", **OPTIONAL, **LOOSE)
    when = models.CharField(max_length=10, db_column="sccwhen", choices=choices(When), **OPTIONAL)
    group = models.CharField("exclusive group", max_length=100, db_column="sccgroup", **OPTIONAL)
    backoff = models.BooleanField(db_column="sccbackoff", **default(False))
    paused_until = models.DateTimeField(db_column="sccpauseduntil", **OPTIONAL)
    pause_after = models.IntegerField("pause after failures", db_column="sccpauseafter", **OPTIONAL)
    late_after = models.IntegerField(db_column="scclateafter", **OPTIONAL)
    stuck_after = models.IntegerField(db_column="sccstuckafter", **OPTIONAL)
    mail_output = models.BooleanField(db_column="sccmailoutput", **default(False))
    name = models.CharField(max_length=200, db_column="sccname", **OPTIONAL)
    job_set = models.CharField(max_length=200, db_column="sccset", **OPTIONAL)
    import_key = models.CharField(max_length=64, db_column="sccimportkey", editable=False, **OPTIONAL)
    # The job whose run made this broadcast.
    parent = models.ForeignKey(
        "self", db_column="sccparent", related_name="broadcasts", editable=False, **OPTIONAL, **LOOSE
    )
    by_hand = models.BooleanField(db_column="sccbyhand", editable=False, **default(True))

    class Meta:
        db_table = "schconfig"
        # No index mentions `status`, so that ending a one-off rewrites none of them.
        indexes = [
            # Always true, but keeps a plan made for an empty table from looking up ids in this index.
            models.Index(fields=["store", "id"], condition=_where_set("store"), name="schconfig_store"),
            models.Index(
                "store", SORTABLE_TITLE, "id", condition=_where_set("store"), name="schconfig_titles"
            ),
            models.Index(fields=["id"], condition=Q(pool=BROADCAST_POOL), name="schconfig_broadcasts"),
            models.Index(
                fields=["start"], condition=Q(pool=BROADCAST_POOL), name="schconfig_broadcast_times"
            ),
            models.Index(
                fields=["calendar", "id"], condition=_where_set("calendar"), name="schconfig_calendar"
            ),
            models.Index(fields=["parent", "id"], condition=_where_set("parent"), name="schconfig_parent"),
            models.Index(
                fields=["paused_until"], condition=_where_set("paused_until"), name="schconfig_pauses"
            ),
        ]
        constraints = [
            models.UniqueConstraint(fields=["name"], condition=_where_set("name"), name="schconfig_name"),
            models.UniqueConstraint(
                fields=["import_key"], condition=_where_set("import_key"), name="schconfig_imported_once"
            ),
        ]

    def __str__(self) -> str:
        return (self.title or "").strip() or self.command.strip()

    @property
    def pool_name(self) -> str:
        return (self.pool or "").strip().lower() or DEFAULT_POOL

    @property
    def is_broadcast(self) -> bool:
        return self.pool_name == BROADCAST_POOL


class Dependency(Table):
    """`job` runs after `upstream`. `met_by` is the upstream's run that met it since `job` last fell due."""

    job = models.ForeignKey(Job, related_name="dependencies", **LOOSE)
    upstream = models.ForeignKey(Job, related_name="dependants", **LOOSE)
    met_by = models.BigIntegerField(editable=False, **OPTIONAL)

    class Meta:
        db_table = "schdependency"
        verbose_name_plural = "dependencies"
        indexes = [
            models.Index(fields=["upstream"], name="schdependency_upstream"),
            models.Index(fields=["met_by"], condition=_where_set("met_by"), name="schdependency_met"),
        ]
        constraints = [models.UniqueConstraint(fields=["job", "upstream"], name="schdependency_once")]


class Health(Table):
    """What nodes note about a job. It is a row apart, so that runs never make an open form stale."""

    job = models.OneToOneField(Job, primary_key=True, related_name="health", **LOOSE)
    failures = models.IntegerField(**default(0))  # Failed runs since the last success.
    final_failures = models.IntegerField(**default(0))  # Those of them that were not retried.
    last_failed = models.DateTimeField(**OPTIONAL)
    dropped = models.BigIntegerField(**default(0))  # Due times that the policy dropped.
    declined = models.DateTimeField(**OPTIONAL)  # When the check last said no.
    problem = models.TextField(**OPTIONAL)  # Why the job cannot be planned.

    class Meta:
        db_table = "schhealth"
        verbose_name_plural = "health"
        indexes = [
            models.Index(fields=["last_failed"], condition=Q(failures__gt=0), name="schhealth_failing"),
            models.Index(fields=["job"], condition=_where_set("problem"), name="schhealth_problems"),
        ]


class ScheduledOrder(Table):
    job = models.OneToOneField(Job, primary_key=True, db_column="job_rn", related_name="order", **LOOSE)
    order_id = models.BigIntegerField(db_column="orders_id", db_index=True)

    class Meta:
        db_table = "schorders"


class Replan(Table):
    """Triggers put a job here when hand-written SQL touches it, and a node then plans it."""

    job_id = models.BigIntegerField(db_index=True)

    class Meta:
        db_table = "schreplan"
