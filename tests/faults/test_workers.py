"""Jobs that crash, leak or leave a mess harm no other job."""

from collections import Counter

import psutil
import pytest

from jobs import api
from jobs.models import NextRun, Run, Store
from jobs.reports.output import read_output
from tests.faults.conftest import OWNER, are_gone, outcomes, schedule_misbehaviour
from tests.support.waiting import wait_for

MIB = 1024  # In KiB, as runs record it.
CRASHES = {
    "exit_abruptly": "exited with status 3",
    "segfault": "signal 11",
}
MESSES = (
    *("leak_memory", "leak_files", "leak_thread", "leak_child", "fork"),
    *("close_stdout", "close_descriptors", "redirect_output", "unblock_output"),
    *("change_folder", "change_environment", "set_alarm"),
    *("leave_atomic_open", "leave_raw_transaction_open", "break_connection"),
)


def run_alone(cluster, how, amount=0):
    return cluster.ended_runs(schedule_misbehaviour(cluster, how, amount))[0]


def test_whatever_a_job_leaves_behind_the_next_in_its_slot_finds_a_clean_process(cluster):
    node = cluster.start_node("--pool", "default=1")
    fresh = run_alone(cluster, "be_well")
    assert (fresh.state, read_output(fresh)[0]) == ("C", "out\nerr\n")

    for how in (*CRASHES, *MESSES, "scribble_on_descriptors"):
        run, following = run_alone(cluster, how), run_alone(cluster, "be_well")

        if how in CRASHES:
            assert (run.state, run.reason) == ("CF", "crashed") and CRASHES[how] in run.error.text
        elif how in MESSES:
            assert run.state == "C", (how, run.error.text)
        assert (following.text, read_output(following)[0]) == (fresh.text, "out\nerr\n"), how
        assert following.memory < fresh.memory + 20 * MIB, how

    assert "in segfault" in read_output(Run.objects.get(error__text__contains="signal 11"))[0]
    assert not psutil.pid_exists(cluster.events("child")[0]["child"])
    assert not Store.objects.filter(identifier="never committed").exists()
    assert node.stop() == 0


@pytest.mark.sqlite
def test_a_worker_that_died_while_idle_costs_no_run(cluster):
    node = cluster.start_node("--pool", "default=2")
    workers = wait_for(lambda: len(found := node.keeper().children()) == 2 and found)
    for worker in workers:
        worker.kill()
    wait_for(lambda: are_gone(workers))

    assert outcomes(cluster, api.schedule("Work")) == ["ok"]


@pytest.mark.sqlite
def test_cpu_and_peak_memory_are_those_of_each_run_alone(cluster):
    cluster.start_node("--pool", "default=1")
    usual = run_alone(cluster, "be_well").memory

    for how in ("burn", "burn_in_child"):
        assert 0.3 <= run_alone(cluster, how, 0.3).cpu < 0.55
        assert run_alone(cluster, "be_well").cpu < 0.2
    for how, base in (("allocate", usual), ("allocate_in_child", 0)):
        for mib in (300, 150):  # The smaller one second, where the larger could hide it.
            assert -20 < (run_alone(cluster, how, mib).memory - base) / MIB - mib < 100, (how, mib)
        assert run_alone(cluster, "be_well").memory < usual + 20 * MIB

    job = schedule_misbehaviour(cluster, "burn_in_child_for_ever", 0.3)
    live = Run.objects.filter(
        job=job, state="R", cpu__gte=0.25, memory__gt=0, progress=0.5, message="half way"
    )
    wait_for(lambda: (run := live.first()) and read_output(run)[0] == "hot\n")
    api.kill(job)
    assert cluster.ended_runs(job)[0].cpu >= 0.3, "a child that no one waited for counts too"


@pytest.mark.sqlite
def test_memory_and_files_return_to_their_baseline_after_jobs_that_allocate_and_raise(cluster):
    node = cluster.start_node("--pool", "default=4")
    wait_for(lambda: len(node.family()) == 6)

    def holdings():
        """MiB and open files, of the node and of its largest worker. Their number may vary by a spare one."""
        return [
            (max(each.memory_info().rss for each in group) / 2**20, max(each.num_fds() for each in group))
            for group in ([node.popen], node.keeper().children())
        ]

    run_alone(cluster, "allocate_and_raise", 1)
    before = holdings()
    api.schedule_many([{"command": "Misbehave", "params": {"how": "allocate_and_raise", "amount": 50}}] * 200)
    wait_for(lambda: not NextRun.objects.exists(), timeout=120)

    assert Run.objects.filter(reason="error").count() == 201
    for (memory, files), (memory_before, files_before) in zip(holdings(), before, strict=True):
        assert memory < memory_before + 20 and files <= files_before + 8


@pytest.mark.postgres
def test_jobs_that_use_the_orm_never_share_a_connection_even_when_some_are_killed(cluster):
    cluster.start_node("--pool", "default=8")
    slow = {0, 100, 200, 300, 400}
    jobs = api.schedule_many(
        {
            "command": "Misbehave",
            "params": {"how": "use_the_orm", "log": cluster.log, "amount": 60 * (n in slow)},
        }
        for n in range(500)
    )
    for n in sorted(slow):
        wait_for(lambda n=n: cluster.events("connected", jobs[n]))
        api.kill(jobs[n])
    wait_for(lambda: not NextRun.objects.exists())

    assert Counter(Run.objects.values_list("reason", flat=True)) == {None: 495, "killed": 5}
    users = {(event["backend"], event["pid"]) for event in cluster.events("connected")}
    assert len(users) == len({backend for backend, _ in users})


@pytest.mark.sqlite
def test_the_processes_that_delivered_mail_leave_no_zombie(cluster, mail):
    node = cluster.start_node("--pool", "default=1")
    api.schedule("Work", {"fail": 1}, sender=OWNER)
    wait_for(lambda: mail.messages)
    [delivery] = set(node.popen.children()) - {node.keeper()}

    delivery.terminate()  # It ends the same way after a minute with no mail.

    wait_for(lambda: node.popen.children() == [node.keeper()])


@pytest.mark.sqlite
def test_more_slots_than_the_limit_on_open_files_allows_cost_no_run(cluster):
    node = cluster.start_node("--pool", "default=100")
    node.popen.rlimit(psutil.RLIMIT_NOFILE, (100, 100))
    node.wait_until_it_says("allows 20 of the 110 slots")
    gate = cluster.folder / "gate"
    jobs = api.schedule_many([{"command": "Work", "params": {"gate": gate}}] * 60)
    wait_for(lambda: Run.objects.count() >= 18, what="the slots to fill")
    gate.touch()

    assert {cluster.ended_runs(job)[0].state for job in jobs} == {"C"}
