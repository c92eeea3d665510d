"""A node that tests step by hand: the real store and engine, with no process and no waiting."""

import itertools
from datetime import timedelta

from django.db.models import DateTimeField, F

from jobs import catalog
from jobs.domain.results import Result
from jobs.domain.schedules import EARLIEST
from jobs.domain.turns import catch_up
from jobs.models import Health, Job, NextRun, Notification, Pool, Run, Site
from jobs.reports.clock import database_now
from jobs.store import nodes
from jobs.store.advancing import advance
from jobs.store.cycle import open_engine
from jobs.store.cycle.protocol import Contended, Step, Taker
from jobs.store.endings import Ending, Start
from jobs.store.facts import Claim, route_of, rules_of
from jobs.store.finishing import finish
from jobs.store.plans import check_to_call
from jobs.store.starting import start_carefully
from jobs.store.transactions import writing
from jobs.store.watching import plan_pending


class SteppedNode:
    """It calls no command: `end` says how a run went. The check Never says no, and any other yes."""

    def __init__(self, clone_id="here-1", commands=None):
        self.row = nodes.join(
            clone_id=clone_id,
            host="here",
            pid=1,
            release="test",
            commands=commands or list(catalog.commands()),
            key_digest="test",
            lease=10**8,
        )
        self.running = {}  # Claims, by job.
        self._tickets = itertools.count(1)

    def start_due(self):
        """Plan what SQL touched, and start every due run of the default pool. Returns their jobs."""
        before = set(self.running)
        while plan_pending():
            pass
        while claims := self._claim():
            for claim in claims:
                if claim.row.run_id:
                    self.running[claim.job.id] = claim
                else:
                    self._decide(claim)
        return [job_id for job_id in self.running if job_id not in before]

    def end(self, job_id, reason=None):
        claim = self.running.pop(job_id)
        if claim.row.fault:
            reason = "error"
        result = Result(reason, error=reason and (claim.row.fault or "It went wrong."))
        self._store(Ending(claim, database_now(), result))

    def run_due(self, reason=None):
        """Run until nothing is due, and return the job of each run in order."""
        ran = []
        while started := self.start_due():
            for job_id in started:
                self.end(job_id, reason)
            ran += started
        return ran

    def pass_time(self, **duration):
        """The database's clock cannot be moved, so every stored time moves back instead."""
        passed = timedelta(**duration)
        with writing():
            for model in (Job, NextRun, Run, Health, Notification, Pool, Site):
                times = [field.name for field in model._meta.fields if isinstance(field, DateTimeField)]
                model.objects.update(**{name: F(name) - passed for name in times})
        for job_id, (row, job) in self.running.items():
            times = {name: getattr(row, name) for name in ("started", "due", "start", "upcoming")}
            row = row._replace(**{name: time and time - passed for name, time in times.items()})
            self.running[job_id] = Claim(
                row._replace(version=row.version + 1), job._replace(start=job.start - passed)
            )

    def _taker(self):
        return Taker(self.row.id, self.row.epoch, next(self._tickets), 0)

    def _claim(self):
        now, heads = open_engine().survey(self.row.id, [route_of("default", host) for host in (None, "here")])
        due = [head for head in heads if head.start <= now]
        top = max((head.priority for head in due), default=None)
        rest = {"start": EARLIEST, "id": 0, "queue": f"here:{self.row.clone_id}:default", "most": 10_000}
        wants = [{"route": head.route, "priority": top, **rest} for head in due if head.priority == top]
        if not wants:
            return []
        with writing():
            return advance(open_engine(), self._taker(), Step(wants=wants), (), ())

    def _decide(self, claim):
        row, job, now = *claim, database_now()
        turn, runs, dropped = catch_up(rules_of(job), row.turn, now)
        claim = Claim(row._replace(due=turn.due, start=turn.start, upcoming=turn.upcoming), job)
        if not runs or check_to_call(job, turn) == "Never":
            self._store(Ending(claim, now, passed=True, declined=runs, dropped=dropped))
        else:
            for started in start_carefully(open_engine(), self._taker(), [Start(claim, dropped)]).claims:
                self.running[job.id] = started

    def _store(self, ending):
        try:
            if not ending.is_plain:
                raise Contended
            with writing():
                advance(open_engine(), self._taker(), Step(), [ending], ())
        except Contended:
            assert not finish(open_engine(), self._taker(), [ending]), "the job is locked"
