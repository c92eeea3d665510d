"""API calls, hand-written SQL, runs and time, in any order."""

from contextlib import suppress
from datetime import timedelta

from django.db import connection, transaction
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from jobs import api
from jobs.models import Job, NextRun, Run
from jobs.store.watching import watch_once
from tests.support.stepping import SteppedNode

OPTIONS = st.fixed_dictionaries(
    {
        "interval": st.sampled_from([None, 3600]),
        "policy": st.integers(0, 2),
        "retries": st.integers(0, 2),
        "retry_delay": st.sampled_from([0, 1000]),
        "group": st.sampled_from([None, "g"]),
        "check": st.sampled_from([None, "Yes", "Never"]),
    }
)
STATEMENTS = [
    "UPDATE schactive SET scsprefstart = CURRENT_TIMESTAMP WHERE scsjobnbr = {}",
    "UPDATE schactive SET scsstate = 'I', scspriority = 9 WHERE scsjobnbr = {}",
    "DELETE FROM schactive WHERE scsjobnbr = {}",
    "UPDATE schconfig SET sccactive = 'p' WHERE sccjobrefnum = {} AND sccactive = 'A'",
    "UPDATE schconfig SET sccactive = 'A' WHERE sccjobrefnum = {} AND sccactive = 'P'",
    "UPDATE schconfig SET sccinterval = 7200 WHERE sccjobrefnum = {} AND sccinterval > 0",
    "UPDATE schconfig SET sccinterval = 3600 WHERE sccjobrefnum = {} AND sccinterval > 0",
    "INSERT INTO schactive (scsjobnbr, scsprefstart, scsstate) VALUES ({}, CURRENT_TIMESTAMP, 'I')",
]
which = st.integers(0, 2)


class Site(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.block = transaction.atomic()
        self.block.__enter__()
        self.node = SteppedNode()

    def teardown(self):
        transaction.set_rollback(True)
        self.block.__exit__(None, None, None)

    @initialize(first=OPTIONS, second=OPTIONS)
    def add_jobs(self, first, second):
        self.jobs = [api.schedule("Work", **options) for options in (first, second)]
        self.jobs.append(api.schedule("Work", after=self.jobs[:1], group="g", retries=1))

    @rule(job=which, action=st.sampled_from([api.run_now, api.pause, api.resume, api.kill]))
    def call(self, job, action):
        with suppress(api.Refused):
            action(self.jobs[job])

    @rule(job=which, statement=st.sampled_from(STATEMENTS))
    def write_sql(self, job, statement):
        with connection.cursor() as cursor:
            cursor.execute(statement.format(self.jobs[job]))

    @rule(minutes=st.sampled_from([0, 20, 60, 150]))
    def wait_and_start(self, minutes):
        self.node.pass_time(minutes=minutes)
        watch_once()
        self.node.start_due()
        planned = Job.objects.filter(status__in=["A", "P"], when=None)
        assert not planned.filter(next_run=None).exists(), "no job is forgotten"
        forgotten = NextRun.objects.filter(node=None, route=None, paused=False, blocked_by=None)
        assert not forgotten.exists()

    @rule(reason=st.sampled_from([None, "error"]))
    def end_and_start(self, reason):
        for job in list(self.node.running):
            self.node.end(job, reason)
        self.node.start_due()

    @invariant()
    def nothing_overlaps_repeats_or_drifts(self):
        runs = list(Run.objects.select_related("job"))
        running = [run.job for run in runs if run.ended is None]
        assert sorted(job.id for job in running) == sorted(self.node.running)
        assert sum(job.group == "g" for job in running) <= 1
        assert all(run.start <= run.started and run.attempt <= run.job.retries + 1 for run in runs)
        scheduled = [run for run in runs if run.attempt == 1 and not run.manual and not run.job.when]
        assert len({(run.job_id, run.due) for run in scheduled}) == len(scheduled)
        assert not any((run.due - run.job.start) % timedelta(hours=1) for run in scheduled)


def test_no_order_of_events_breaks_the_rules(db):
    run_state_machine_as_test(Site, settings=settings(max_examples=15, stateful_step_count=25))
