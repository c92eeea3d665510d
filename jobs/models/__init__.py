from jobs.models.audit import AuditEntry
from jobs.models.calendars import Calendar
from jobs.models.cluster import ExclusiveGroup, Node, OwnWrite, Pool, Site
from jobs.models.commands import CheckArrangement, StoreCheck, StoreCommand
from jobs.models.jobs import Dependency, Health, Job, Replan, ScheduledOrder
from jobs.models.next_runs import NextRun
from jobs.models.notifications import Notification
from jobs.models.runs import BroadcastChunk, BroadcastRun, Run, RunChunk, RunError, Tally
from jobs.models.stores import Grant, Member, Store, Token

__all__ = [
    "AuditEntry",
    "BroadcastChunk",
    "BroadcastRun",
    "Calendar",
    "CheckArrangement",
    "Dependency",
    "ExclusiveGroup",
    "Grant",
    "Health",
    "Job",
    "Member",
    "NextRun",
    "Node",
    "Notification",
    "OwnWrite",
    "Pool",
    "Replan",
    "Run",
    "RunChunk",
    "RunError",
    "ScheduledOrder",
    "Site",
    "Store",
    "StoreCheck",
    "StoreCommand",
    "Tally",
    "Token",
]
