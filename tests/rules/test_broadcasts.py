"""Jobs that run once on every node."""

from datetime import timedelta

import pytest

from jobs import api
from jobs.catalog.run import Run as RunInProgress
from jobs.catalog.run import current_run
from jobs.models import BroadcastRun, Job, NextRun, Node, Run
from jobs.store.broadcasts import claim_broadcasts
from jobs.store.watching import watch_once
from tests.rules.looking import mail, status
from tests.rules.wcs import job_row, run_row
from tests.support.stepping import SteppedNode
from tests.support.waiting import wait_for


def outcomes(job_id, count):
    ended = BroadcastRun.objects.filter(job_id=job_id, ended__isnull=False)
    wait_for(lambda: ended.count() >= count, what=f"broadcast {job_id} to end on {count} nodes")
    return {run.clone_id: run.reason or run.state for run in ended}


def test_on_real_nodes(cluster, sql, newer_release):
    cluster.spawn("runscheduler", "--host", "b", "--pool", "other=1", **newer_release)
    first = cluster.start_node("--host", "a", **newer_release)
    once = api.broadcast("Work", {"log": cluster.log, "say": "hello"})
    pinned, failing = api.broadcast("Work", host="B"), api.broadcast("Work", {"fail": 1})
    slow, killed = (api.broadcast("Work", {"seconds": 600}, timeout=limit) for limit in (1, None))
    wait_for(lambda: BroadcastRun.objects.filter(job=killed).count() == 2)
    api.kill(killed)
    for job, outcome in ((once, "C"), (failing, "error"), (slow, "timeout"), (killed, "killed")):
        assert outcomes(job, 2) == {"a-1": outcome, "b-1": outcome}
    assert outcomes(pinned, 1) == {"b-1": "C"}
    assert [run.chunks.get().text for run in BroadcastRun.objects.filter(job=once)] == ["hello\n"] * 2
    assert len(mail("failure", failing)) == 1 and not Run.objects.exists()

    for job in (failing, slow, killed):
        api.delete(job)
    assert first.stop() == 0
    cluster.start_nodes(2, "--host", "a", **newer_release)
    sql(job_row(SCCAPPTYPE="'Broadcast '", SCCINTERVAL=1))
    sql(run_row())
    everywhere = dict.fromkeys(("a-1", "a-2", "b-1"), "C")
    assert outcomes(Job.objects.latest("id").id, 3) == outcomes(once, 3) == everywhere
    assert len(cluster.events("start", once)) == 3, "a late joiner runs it, and a restarted node does not"
    assert not NextRun.objects.exists()

    ticked = api.schedule("Work", interval=3600, every_node=True)
    own_way = api.schedule("Flush", {"log": cluster.log}, interval=3600)
    for parent in (ticked, own_way):
        for count in (1, 2):
            cluster.ended_runs(parent, count)
            assert outcomes(Job.objects.filter(parent=parent).latest("id").id, 3) == everywhere
            if count == 1:
                api.run_now(parent)
        assert [job.status for job in Job.objects.filter(parent=parent).order_by("id")] == ["C", "A"]
    assert len(cluster.events("flush")) == 6


@pytest.fixture
def absent(node):
    """A second node, which like the first has been up for long, and takes no broadcast."""
    SteppedNode("absent")
    Node.objects.update(started=node.row.started - timedelta(days=1))


def test_an_expired_one_ends_and_names_the_live_nodes_that_missed_it(node, absent):
    job = api.broadcast("Work")
    api.broadcast("Work", host="elsewhere")
    assert len(claim_broadcasts(node.row, 10, ())) == 1
    node.pass_time(minutes=29)
    watch_once()
    assert status(job) == "A"
    node.pass_time(minutes=2)
    assert claim_broadcasts(SteppedNode("too-late").row, 10, ()) == []
    watch_once()
    watch_once()
    [body] = mail("missed-broadcast")
    assert status(job) == "C" and "without running on absent." in body


def test_a_node_that_misses_each_scheduled_one_is_reported_though_none_expires(node, absent):
    parent = api.schedule("Work", interval=60, every_node=True)
    token = current_run.set(RunInProgress(parent, 1, node.row.started, 1, 0, -1000, {}))
    try:
        for number in range(4):
            api.broadcast("Work", {"say": number})
            claim_broadcasts(node.row, 10, ())
            node.pass_time(minutes=1)
    finally:
        current_run.reset(token)
    [body] = mail("missed-broadcast", parent)
    assert "never ran on absent." in body and Job.objects.filter(parent=parent, status="A").count() == 1
