"""Alerts for what did not happen."""

from datetime import timedelta

import pytest

from jobs import api
from jobs.domain.access import SCHEDULER
from jobs.models import Tally
from jobs.store import cluster
from jobs.store.watching import watch_once
from tests.rules.looking import mail
from tests.support.stepping import SteppedNode


def after(node, kind, **duration):
    node.pass_time(**duration)
    watch_once()
    watch_once()
    return mail(kind)


def test_a_late_run_is_reported_once_by_its_jobs_limit(node):
    usual = api.schedule("Work", title="Usual")
    api.schedule("Work", title="Urgent", late_after=60)
    api.schedule("Work", late_after=0)
    api.schedule("Work", paused=True)
    [urgent] = after(node, "late", minutes=14)
    assert urgent.startswith("Urgent: It was due 14 minutes")
    assert len(after(node, "late", minutes=2)) == 2
    api.change(usual, priority=9)
    assert len(after(node, "late", days=1)) == 2


def test_a_paused_pool_is_not_late(node):
    api.schedule("Work")
    cluster.set_paused("default", True, SCHEDULER, timedelta(hours=1))
    assert after(node, "late", minutes=30) == []
    assert len(after(node, "late", minutes=31)) == 1


def test_a_backlog_is_one_event_unless_it_stalls(node):
    job = api.schedule("Work", interval=60, policy="all")
    assert len(after(node, "late", days=1)) == 1
    for _ in range(3):
        node.start_due()
        node.end(job)
        assert len(after(node, "late", seconds=5)) == 1
    assert len(after(node, "late", minutes=16)) == 2


@pytest.mark.parametrize(
    ("options", "why"),
    [({"host": "far"}, "host name far"), ({"pool": "night"}, "pool night"), ({}, "knows the command Work")],
)
def test_a_job_that_no_node_can_take_says_why_once(db, options, why):
    node = SteppedNode(commands=["SyncStock"])
    api.schedule("Work", **options)
    assert node.run_due() == []
    [body] = after(node, "problem", minutes=1)
    assert why in body
    assert len(after(node, "problem", hours=1)) == 1 and mail("late") == []


def test_stuck_is_over_ten_minutes_and_three_times_the_longest_success(node):
    job = api.schedule("Work")
    node.start_due()
    assert after(node, "stuck", minutes=9) == []
    node.end(job)
    api.run_now(job)
    node.start_due()
    assert after(node, "stuck", minutes=26) == []
    assert len(after(node, "stuck", minutes=5)) == len(after(node, "stuck", hours=1)) == 1


def test_a_job_may_set_its_own_limit_for_stuck(node):
    job = api.schedule("Work", stuck_after=60)
    api.schedule("Work", stuck_after=0)
    node.start_due()
    assert after(node, "stuck", hours=1) == mail("stuck", job) != []


def test_runs_are_tallied_once(node):
    api.schedule_many([{"command": "Work"}] * 3)
    node.run_due()
    after(node, "late", minutes=1)
    assert sum(Tally.objects.values_list("runs", flat=True)) == 3
