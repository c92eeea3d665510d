"""Clone ids, and nodes that die or freeze."""

import signal
from contextlib import suppress
from datetime import timedelta

import pytest

from jobs import api
from jobs.domain.results import Result
from jobs.models import NextRun, Node, Notification, Run
from jobs.node.trees import signal_all
from jobs.store import nodes, recovery
from jobs.store.advancing import advance
from jobs.store.cycle import open_engine
from jobs.store.cycle.protocol import Fenced, Step, Taker
from jobs.store.endings import Ending
from jobs.store.finishing import finish
from jobs.store.transactions import writing
from tests.faults.conftest import LEASE, OWNER, are_gone, outcomes, start_family, start_gated, timed
from tests.support.waiting import wait_for

SMALL = ("--pool", "default=2")


def live_clones():
    return sorted(Node.objects.filter(ended=None).values_list("clone_id", flat=True))


@pytest.mark.postgres
def test_a_clone_id_is_the_lowest_free_and_is_back_at_once_after_a_crash(cluster):
    first = cluster.start_node("--host", "web", *SMALL)
    job, family = start_family(cluster, retries=1)
    elsewhere = {"SCHEDULER_DATA_DIR": cluster.folder / "another machine"}
    twins = [cluster.spawn("runscheduler", "--clone", "web-1", **where) for where in ({}, elsewhere)]
    cluster.start_node("--host", "web", "--pool", "other=1", **elsewhere)
    assert live_clones() == ["web-1", "web-2"]
    for twin in twins:
        assert twin.popen.wait(60) == 1
        assert twin.output.count("\n") == 1 and "A live node has the clone id web-1" in twin.output

    # The keeper dies too, so only the lock file tells of the crash, and the job's children are left.
    both = [first.popen, first.keeper()]
    for number in (signal.SIGSTOP, signal.SIGKILL):
        signal_all(both, number)
    wait_for(lambda: are_gone(both))
    assert not are_gone(family)
    cluster.start_node("--host", "web", *SMALL)

    assert live_clones() == ["web-1", "web-2"]
    assert outcomes(cluster, job, 2) == ["lost", "ok"] and are_gone(family)


@pytest.mark.sqlite
def test_a_restart_waits_for_the_dead_nodes_processes_and_the_run_is_lost_once(cluster):
    node = cluster.start_node(*SMALL)
    job, family = start_family(cluster, retries=5)
    keeper = node.keeper()
    keeper.suspend()  # So that the restart wins the race.
    try:
        node.signal(signal.SIGKILL)
        restart = cluster.spawn("runscheduler", *SMALL)
        wait_for(lambda: any(file.path.endswith(".lock") for file in restart.popen.open_files()))
        assert Run.objects.get().state == "R"
    finally:
        keeper.resume()

    assert outcomes(cluster, job, 2) == ["lost", "ok"] and are_gone(family)
    assert len(set(Node.objects.values_list("clone_id"))) == 1
    assert Notification.objects.filter(kind="node-lost").count() == 1


@pytest.mark.postgres
def test_a_frozen_machine_is_given_up_and_its_late_result_changes_nothing(cluster):
    frozen = cluster.start_node("--clone", "frozen", *SMALL, SCHEDULER_LEASE_SECONDS=LEASE)
    ending, gate = start_gated(cluster, retries=1)
    endless, family = start_family(cluster)
    cluster.start_node(*SMALL, SCHEDULER_LEASE_SECONDS=LEASE)

    frozen.signal(signal.SIGSTOP)
    gate.touch()
    wait_for(lambda: cluster.events("end", ending), what="a result that the node has yet to read")
    processes = frozen.freeze()

    with timed(f"from a machine's freeze until its run is retried elsewhere, with a lease of {LEASE} s"):
        cluster.ended_runs(ending, 2)
    assert outcomes(cluster, ending, 2) == ["lost", "ok"] and outcomes(cluster, endless) == ["lost"]
    silent = Node.objects.get(clone_id="frozen")
    assert silent.lost and silent.ended > silent.heartbeat + timedelta(seconds=LEASE) + recovery.MARGIN
    settled = list(Run.objects.order_by("id").values())
    signal_all(processes, signal.SIGCONT)
    wait_for(lambda: "frozen" in live_clones())
    assert are_gone(family) and list(Run.objects.order_by("id").values()) == settled
    assert Notification.objects.filter(kind="node-lost").count() == 1


@pytest.mark.sqlite
def test_a_node_that_hangs_has_its_jobs_ended_when_its_lease_runs_out(cluster):
    node = cluster.start_node(*SMALL, SCHEDULER_LEASE_SECONDS=LEASE)
    job, family = start_family(cluster, retries=1)

    node.signal(signal.SIGSTOP)
    wait_for(lambda: are_gone(family))
    node.signal(signal.SIGCONT)

    assert outcomes(cluster, job, 2) == ["lost", "ok"]
    assert not Node.objects.get().lost, "no other node gave it up, and it does not give itself up"


def test_with_no_node_alive_the_console_says_so_and_recover_settles_and_mails(cluster, mail, admin_client):
    node = cluster.start_node(*SMALL, SCHEDULER_LEASE_SECONDS=LEASE)
    job, _ = start_gated(cluster, retries=1, sender=OWNER, title="Nightly")
    node.end()
    Node.objects.update(heartbeat=Node.objects.get().heartbeat - timedelta(minutes=1))

    for path in ("/nodes/", f"/jobs/{job}/", "/monitor/"):
        page = admin_client.get(path, follow=True).text
        assert "No node is alive" in page, path
    assert "SUSPECT" in page and Run.objects.get().state == "R"
    assert cluster.spawn("jobs", "recover").popen.wait(60) == 0

    assert outcomes(cluster, job) == ["lost"] and NextRun.objects.get().state == "IF"
    wait_for(lambda: mail.subjects(OWNER) == ["Nightly"])


@pytest.mark.parametrize("store", ["plainly", "with care"])
@pytest.mark.parametrize("order", ["end, declare, settle", "declare, end, settle", "declare, settle, end"])
def test_a_run_that_ends_just_as_recovery_settles_it_has_one_outcome(world, order, store):
    job, engine, node = api.schedule("Work", pool="race", retries=1), open_engine(), world.node
    row = NextRun.objects.get(job=job)
    taker = Taker(node.id, node.epoch, 1, 0)
    want = {"route": row.route, "priority": 5, "start": row.start, "id": 0, "queue": "a:a-1:race", "most": 1}
    [claim] = engine.cycle(Step(wants=[want]), taker)
    ending = Ending(claim, world.now, Result())

    def end():
        with suppress(Fenced), writing():
            if store == "plainly":
                advance(engine, taker, Step(), [ending], [])
            else:
                finish(engine, taker, [ending])

    steps = {
        "end": end,
        "declare": lambda: recovery.declare_lost(node.id, "a test"),
        "settle": recovery.settle_orphans,
    }
    for step in order.split(", "):
        steps[step]()
    finish(engine, None, [Ending(claim, world.now, Result("lost"))])  # A second recovery, with old news.

    run, has_won = Run.objects.get(job=job), order.startswith("end")
    assert (run.state, run.reason) == (("C", None) if has_won else ("CF", "lost"))
    assert [row.state for row in NextRun.objects.filter(job=job)] == ([] if has_won else ["IF"])
    assert Notification.objects.filter(job=job).count() == (not has_won)
    assert nodes.fence(node) is None
