"""Broadcasts: jobs that run once on every node, with a SCHBRDCST row for each."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet

from jobs.catalog.run import current_run
from jobs.conf import config, console_url
from jobs.domain.access import Actor
from jobs.domain.letters import RunReport
from jobs.domain.results import Result
from jobs.domain.states import ACTIVE_STATUSES, BROADCAST_POOL, EVERY_NODE_COMMAND, JobStatus, RunState
from jobs.models import BroadcastChunk, BroadcastRun, Job, Node, Notification, Replan
from jobs.reports.cluster import live_nodes
from jobs.store import notices
from jobs.store.defining import create_job
from jobs.store.facts import JobFacts
from jobs.store.output import Piece, output_ends, save_output
from jobs.store.overdue import UNSERVED_AFTER
from jobs.store.rows import BATCH, update_rows
from jobs.store.run_mail import RunMail
from jobs.store.transactions import writing

_TIME_TO_NOTICE = timedelta(seconds=2)


class Delivery(NamedTuple):
    """One node's run of a broadcast."""

    run_id: int
    job: JobFacts


def broadcast(keywords: Mapping[str, Any], actor: Actor) -> int:
    """Create a broadcast. Made by a running job, it inherits from that job and supersedes its last one."""
    with writing() as now:
        run = current_run.get()
        parent = run and Job.objects.filter(id=run.job_id).first()
        if not parent:
            return create_job({**keywords, "pool": BROADCAST_POOL}, actor)
        inherited = {"member_id": parent.member_id, "sender": parent.sender, "timeout": parent.timeout}
        inherited = {
            name: value for name, value in inherited.items() if not keywords.get(name.removesuffix("_id"))
        }
        keywords = {"title": parent.title, **keywords, "pool": BROADCAST_POOL}
        new = Job.objects.get(id=create_job(keywords, actor, parent_id=parent.id, **inherited))
        _supersede(parent, new, now)
        return new.id


def _supersede(parent: Job, new: Job, now: datetime) -> None:
    earlier = _active().filter(parent=parent, start__gt=now - expiry()).exclude(id=new.id)
    if parent.command != EVERY_NODE_COMMAND:  # A command may broadcast several things.
        earlier = earlier.filter(command=new.command, query=new.query)
    superseded = list(earlier.select_for_update())
    _end([job.id for job in superseded])
    # These never expire, so a node that misses every one is reported here, once for each expiry period.
    missed = [nodes for job in superseded if (nodes := _missed_by(job, now - UNSERVED_AFTER, now))]
    kind = Notification.Kind.MISSED_BROADCAST
    if missed and not parent.notifications.filter(kind=kind, due__gt=now - expiry()).exists():
        notices.alert_about_jobs(kind, {parent.id: f"Its last broadcast never ran on {missed[0]}."}, now)


def expiry() -> timedelta:
    return timedelta(seconds=config().broadcast_expiry_seconds)


def _active() -> QuerySet[Job]:
    return Job.objects.filter(pool=BROADCAST_POOL, status__in=ACTIVE_STATUSES)


def claim_broadcasts(node: Node, most: int, running: Collection[int]) -> list[Delivery]:
    """Record up to `most` broadcasts as started on this node. Also returns any whose answer was lost."""
    with writing(impatient=True) as now:
        if not Node.objects.select_for_update().filter(id=node.id, epoch=node.epoch, ended=None).exists():
            return []
        due = (
            _active()
            .filter(Q(host=None) | Q(host="") | Q(host__iexact=node.host))
            .filter(start__lte=now, start__gt=now - expiry(), command__in=node.commands)
            .exclude(Exists(BroadcastRun.objects.filter(job=OuterRef("id"), clone_id=node.clone_id)))
            .exclude(Exists(Replan.objects.filter(job_id=OuterRef("id"))))
        )
        BroadcastRun.objects.bulk_create(
            BroadcastRun(
                job_id=job_id, clone_id=node.clone_id, node=node, state="R", start=start, started=now
            )
            for job_id, start in due.order_by("id").values_list("id", "start")[: max(most, 0)]
        )
        new = (
            BroadcastRun.objects.filter(node=node, state=RunState.RUNNING)
            .exclude(id__in=running)
            .order_by("id")
        )
        fields = [f"job__{name}" for name in JobFacts._fields]
        return [Delivery(run_id, JobFacts(*job)) for run_id, *job in new.values_list("id", *fields)]


def finish_broadcast(run_id: int, result: Result, ended: datetime, output: Sequence[Piece] = ()) -> bool:
    """Save one node's outcome, unless recovery has settled it. False: a row is locked, so try again later."""
    with writing(impatient=True) as now:
        running = BroadcastRun.objects.filter(id=run_id, state=RunState.RUNNING)
        if (run := running.select_for_update(skip_locked=True).first()) is None:
            return not running.exists()
        job = None
        if result.reason:
            # Failures of a scheduled broadcast are gathered under the job that makes it.
            parent_id = Job.objects.filter(id=run.job_id).values_list("parent__id", flat=True).first()
            jobs = Job.objects.filter(id=parent_id or run.job_id)
            if (job := jobs.select_for_update(skip_locked=True).first()) is None and jobs.exists():
                return False
        state, letter = (RunState.FAILED, "F") if result.reason else (RunState.COMPLETED, "S")
        update_rows(
            BroadcastRun,
            [{"id": run.id, "state": state.value, "result": letter, "ended": ended, **result._asdict()}],
        )
        save_output(BroadcastChunk, {run.id: output})
        if job:
            link = f"{console_url()}/broadcasts/runs/{run.id}/"
            times = (run.start or ended, run.started or ended, ended)
            printed = output_ends(BroadcastChunk, [run.id]).get(run.id, "")
            mail = RunMail([job.id], now)
            mail.failed(RunReport(job.id, run.id, link, run.clone_id, *times, 1, result, output=printed))
            mail.post()
        return True


def expired_broadcasts(now: datetime, *, however_old: bool) -> list[int]:
    """No index tells ended broadcasts from active ones, so most passes look at recent ones alone."""
    expired = _active().filter(start__lte=now - expiry())
    recent = expired if however_old else expired.filter(start__gt=now - expiry() - timedelta(hours=1))
    return list(recent.values_list("id", flat=True)[:BATCH])


def expire_broadcasts(job_ids: Collection[int], now: datetime) -> None:
    """End broadcasts whose time is up, and report the live nodes that never ran them."""
    expired = list(_active().select_for_update(skip_locked=True).filter(id__in=job_ids))
    reports = {
        job.id: f"The broadcast expired without running on {nodes}."
        for job in expired
        if (nodes := _missed_by(job, max(job.start, job.start + expiry() - _TIME_TO_NOTICE), now))
    }
    _end([job.id for job in expired])
    notices.alert_about_jobs(Notification.Kind.MISSED_BROADCAST, reports, now)


def _missed_by(job: Job, last_chance: datetime, now: datetime) -> str:
    """The live nodes that should have run the broadcast by then, and have not."""
    ran = set(job.broadcast_runs.values_list("clone_id", flat=True))
    return ", ".join(
        node.clone_id
        for node in live_nodes(now)
        if node.clone_id not in ran
        and max(node.started, job.start) <= last_chance
        and (not job.host or node.host.lower() == job.host.lower())
    )


def _end(job_ids: list[int]) -> None:
    update_rows(Job, [{"id": job_id, "status": JobStatus.ENDED.value} for job_id in job_ids])
