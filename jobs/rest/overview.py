"""What is wrong, what is running, and what comes next."""

from datetime import datetime, timedelta
from typing import Annotated, Any, Literal

from ninja import Router
from pydantic import Field

from jobs.domain.states import SITE_STORE
from jobs.reports import activity, troubles
from jobs.reports.clock import database_now
from jobs.reports.cluster import Cluster
from jobs.reports.monitor import MOST_STEPS, monitor_window
from jobs.reports.upcoming import agenda
from jobs.rest.access import Request, scope_of
from jobs.rest.shapes import Id, Shown

router = Router(tags=["Overview"])
Steps = Annotated[int, Field(ge=0, le=MOST_STEPS, description="How many times nine more.")]
Scope = Annotated[Id | None, Field(description="By default every store, which needs a role on the site.")]


class Trouble(Shown):
    job_id: int
    run_id: int | None
    since: datetime | None
    why: str


class Troubles(Shown):
    count: int = Field(description=f"Counting stops just past {troubles.MOST_COUNTED}.")
    listed: list[Trouble]


class Hour(Shown):
    start: datetime
    runs: int
    failures: int


class History(Shown):
    runs: int
    oldest: datetime | None
    bytes: int | None


class Overview(Shown):
    failing: Troubles
    late: Troubles
    stuck: Troubles
    broken: Troubles = Field(description="Jobs whose schedule cannot work.")
    hours: list[Hour] = Field(description="The last 24.")
    history: History


class Visit(Shown):
    at: datetime
    job_id: int
    title: str
    schedule: str


class Agenda(Shown):
    items: list[Visit] = Field(description="Each job's first run in that time.")
    is_partial: bool


class MonitorEntry(Shown):
    status: Literal["SCHEDULED", "QUEUED", "WAITING", "RUNNING", "COMPLETED", "SUSPECT"]
    job_id: int
    run_id: int | None
    procname: str
    title: str
    platform: str
    result: str
    date: datetime | None
    cpu: float | None
    seconds: float | None = Field(description="The Monitor's TIME.")
    obstacle: str | None


class Monitor(Shown):
    entries: list[MonitorEntry]
    has_earlier: bool
    has_later: bool


@router.get("/monitor", response=Monitor)
def get_monitor(request: Request, store_id: Id | None = None, backward: Steps = 0, forward: Steps = 0) -> Any:
    """The site's or a store's last ended runs, all that are running, and the next ones."""
    store_id = scope_of(request.auth, store_id) or SITE_STORE
    window = monitor_window(store_id, Cluster(database_now()), backward, forward)
    entries = [
        vars(entry)
        | {"job_id": entry.job.id, "run_id": entry.run and entry.run.id, "title": str(entry.job)}
        | {"procname": entry.procname, "cpu": entry.cpu}
        for entry in window.entries
    ]
    return vars(window) | {"entries": entries}


@router.get("/overview", response=Overview)
def get_overview(request: Request, store_id: Scope = None) -> Any:
    store_id, cluster = scope_of(request.auth, store_id), Cluster(database_now())
    return Overview.model_validate(
        {
            "failing": troubles.failing(store_id, cluster.now),
            "late": troubles.late(store_id, cluster),
            "stuck": troubles.stuck(store_id, cluster),
            "broken": troubles.unplannable(store_id),
            "hours": activity.runs_over_time(store_id, cluster.now, 24),
            "history": activity.history_size(store_id),
        }
    )


@router.get("/upcoming", response=Agenda)
def get_upcoming(
    request: Request, store_id: Scope = None, hours: Annotated[int, Field(ge=1, le=744)] = 12
) -> Any:
    """What runs in the coming hours."""
    now = database_now()
    found = agenda(scope_of(request.auth, store_id), now, now + timedelta(hours=hours))
    visits = sorted(found.timed + found.frequent, key=lambda visit: visit.at)
    items = [visit._asdict() | {"job_id": visit.job.id, "title": str(visit.job)} for visit in visits]
    return {"items": items, "is_partial": found.is_partial}
