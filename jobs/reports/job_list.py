"""Finding a store's jobs."""

from datetime import datetime, timedelta

from django.db.models import FilteredRelation, Q, QuerySet

from jobs.domain.states import ACTIVE_STATUSES, DEFAULT_POOL, JobStatus
from jobs.models import Job
from jobs.models.jobs import SORTABLE_TITLE

# A sort's name, and its field for `paging.page_of`.
SORTS = {"id": "pk", "title": "sort_title", "next": "waiting__start", "pool": "pool"}
SORT_NAMES = tuple(sign + name for name in SORTS for sign in ("", "-"))
NEWEST_FIRST = "-id"
STATES = ("active", "running", "failing", "late", "paused", "ended")
SEARCHED_FIELDS = ("title", "command", "query", "name")
LATE_AFTER = timedelta(minutes=1)


def order_of(sort: str) -> str:
    """One of SORT_NAMES, as `paging.page_of` takes it."""
    return ("-" if sort.startswith("-") else "") + SORTS[sort.removeprefix("-")]


def in_state(state: str, now: datetime) -> Q:
    """Of the jobs from `find_jobs`, those in one of STATES."""
    return {
        "active": Q(status__in=ACTIVE_STATUSES),
        "running": Q(next_run__node__isnull=False),
        "failing": Q(health__failures__gt=0) | Q(health__problem__isnull=False),
        "late": Q(waiting__start__lt=now - LATE_AFTER),
        "paused": Q(status=JobStatus.PAUSED),
        "ended": Q(status=JobStatus.ENDED),
    }[state]


def matching(search: str) -> Q:
    """Jobs with the text in what a list shows of them, or with that id."""
    found = Q(id=int(search)) if search.removeprefix("-").isdecimal() and len(search) < 19 else Q()
    for field in SEARCHED_FIELDS:
        found |= Q(**{f"{field}__icontains": search})
    return found


def find_jobs(
    store_id: int | None,
    now: datetime,
    *,
    search: str = "",
    state: str = "",
    pool: str = "",
    since: datetime | None = None,
    until: datetime | None = None,
    with_deleted: bool = False,
) -> QuerySet[Job]:
    """With no `store_id`, every store's. `since` and `until` bound the next run."""
    # The condition of the index on waiting runs, so that it serves sorting by next run.
    waiting = FilteredRelation("next_run", condition=Q(next_run__node=None, next_run__paused=False))
    jobs = Job.objects.filter(Q() if store_id is None else Q(store_id=store_id))
    jobs = (jobs if with_deleted else jobs.exclude(status=JobStatus.DELETED)).defer("description")
    jobs = jobs.annotate(waiting=waiting).alias(sort_title=SORTABLE_TITLE)
    return jobs.filter(
        in_state(state, now) if state else Q(),
        matching(search) if search else Q(),
        Q(pool=pool) | (Q(pool=None) if pool == DEFAULT_POOL else Q()) if pool else Q(),
        Q(waiting__start__gte=since) if since else Q(),
        Q(waiting__start__lt=until) if until else Q(),
    )
