"""Kills, timeouts and signals end exactly what they should."""

import signal

import pytest

from jobs import api
from jobs.domain.errors import Stale
from jobs.models import NextRun, Node, Run
from jobs.reports.output import read_output
from jobs.store import control
from tests.faults.conftest import LEASE, OWNER, are_gone, outcomes, start_family, start_gated, timed
from tests.support.waiting import wait_for
from tests.support.world import ROOT


@pytest.mark.sqlite
def test_kill_and_timeout_end_the_whole_tree_and_nothing_else(cluster):
    cluster.start_node("--pool", "default=3")
    bystander, gate = start_gated(cluster)
    timed, timed_family = start_family(cluster, retries=1, timeout=4)
    killed, killed_family = start_family(cluster, retries=1)

    api.kill(killed)

    [run] = cluster.ended_runs(killed)
    assert are_gone(killed_family), "the run is over only when its last process is"
    assert (run.state, run.reason) == ("CF", "killed") and not NextRun.objects.filter(job=killed).exists()
    assert {"told to stop", "tidied up"} <= set(read_output(run)[0].splitlines())
    assert "in raise_family" in run.error.text, "it says where the job was"
    assert outcomes(cluster, timed, 2) == ["timeout", "ok"] and are_gone(timed_family)
    gate.touch()
    assert outcomes(cluster, bystander) == ["ok"]


def test_a_kill_that_names_an_ended_run_does_not_hit_the_next_in_its_worker(cluster):
    cluster.start_node("--pool", "default=1")
    job, gate = start_gated(cluster, interval=3600)
    gate.touch()
    [first] = cluster.ended_runs(job)
    gate.unlink()
    api.run_now(job)
    second = wait_for(Run.objects.filter(state="R").first)

    with pytest.raises(Stale):
        control.kill_run(first.id, ROOT)
    Run.objects.filter(id=first.id).update(kill_requested=True)  # As if it had come just as the run ended.

    wait_for(Run.objects.filter(id=second.id, memory__gt=0).exists, what="the node to poll")
    gate.touch()
    assert outcomes(cluster, job, 2) == ["ok", "ok"]
    assert len({event["pid"] for event in cluster.events()}) == 1


@pytest.mark.postgres
def test_after_sigterm_a_job_may_outlast_five_leases_and_no_other_starts_there(cluster):
    leaving = cluster.start_node("--host", "leaving", SCHEDULER_LEASE_SECONDS=LEASE)
    job, gate = start_gated(cluster, retries=1)
    cluster.start_node("--pool", "default=1", SCHEDULER_LEASE_SECONDS=LEASE)

    leaving.signal(signal.SIGTERM)

    row = wait_for(Node.objects.filter(stopping=True).first)
    pinned = api.schedule("Work", host="leaving")
    wait_for(lambda: (Node.objects.get(id=row.id).heartbeat - row.started).total_seconds() > 5 * LEASE)
    gate.touch()
    assert leaving.popen.wait(60) == 0
    assert outcomes(cluster, job) == ["ok"] and len(cluster.events("start")) == 1
    assert not Run.objects.filter(job=pinned).exists()
    assert Node.objects.get(id=row.id).ended and not Node.objects.filter(lost=True).exists()


@pytest.mark.sqlite
def test_a_second_signal_or_the_drain_limit_stops_running_jobs_as_lost(cluster):
    patient = cluster.spawn("runscheduler", "--host", "patient")
    limited = cluster.start_node("--host", "limited", SCHEDULER_DRAIN_SECONDS=0.5)
    jobs = [start_gated(cluster, host=host, retries=1)[0] for host in ("patient", "limited")]
    families = patient.family() + limited.family()

    limited.signal(signal.SIGTERM)
    patient.signal(signal.SIGINT)
    patient.wait_until_it_says("Signal again")
    patient.signal(signal.SIGINT)

    assert patient.popen.wait(60) == limited.popen.wait(60) == 0
    assert are_gone(families)
    assert [outcomes(cluster, job) for job in jobs] == [["lost"], ["lost"]]
    assert list(NextRun.objects.values_list("state", flat=True)) == ["IF", "IF"]


@pytest.mark.sqlite
@pytest.mark.parametrize("moment", ["loading", "joining"])
def test_sigterm_during_start_up_is_a_clean_stop(cluster, moment):
    (cluster.folder / "slow.py").write_text("import time\nprint('loading', flush=True)\ntime.sleep(60)")
    node = cluster.spawn("runscheduler", SCHEDULER_MODULES="slow" if moment == "loading" else "")
    wait_for(lambda: "loading" in node.output or node.popen.children())

    assert node.stop() == 0
    assert "Traceback" not in node.output and not Node.objects.filter(ended=None).exists()


def test_a_killed_node_leaves_no_process_and_its_runs_are_lost_mailed_and_retried(cluster, mail):
    node = cluster.start_node("--pool", "default=2")
    job, family = start_family(cluster, retries=1, sender=OWNER, title="Nightly")
    broadcast = api.broadcast("Work", {"log": cluster.log, "seconds": 600}, sender=OWNER, title="Everywhere")
    wait_for(lambda: cluster.events("start", broadcast))
    processes = node.family()

    with timed("from SIGKILL of a node until its jobs' processes are gone and its runs are lost"):
        node.signal(signal.SIGKILL)
        assert outcomes(cluster, job) == ["lost"] and are_gone(family)

    wait_for(lambda: are_gone(processes) and sorted(mail.subjects(OWNER)) == ["Everywhere", "Nightly"])
    cluster.start_node("--pool", "default=2", EMAIL_URL="")
    assert outcomes(cluster, job, 2) == ["lost", "ok"]
    assert len(cluster.events("start", broadcast)) == 1, "a restarted node does not run it again"


def test_a_node_whose_keeper_is_killed_ends_its_jobs_and_exits(cluster):
    node = cluster.start_node("--pool", "default=2")
    job, family = start_family(cluster, retries=1)

    node.keeper().kill()

    assert node.popen.wait(60) == 1 and are_gone(family)
    assert "keeper process died" in node.output and "Traceback" not in node.output
    assert outcomes(cluster, job) == ["lost"] and NextRun.objects.get().state == "IF"
