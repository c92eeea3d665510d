"""Built-in commands, registries and async commands on real nodes."""

from jobs import api
from jobs.models import BroadcastRun, Job, Run
from jobs.reports.output import read_output
from tests.builtin.conftest import MODULES
from tests.support.waiting import wait_for


def test_after_a_refresh_no_worker_of_any_node_serves_the_old_value(cluster):
    cluster.start_nodes(2, "--pool", "default=2", SCHEDULER_MODULES=MODULES)
    price, gate = cluster.folder / "price", cluster.folder / "gate"
    price.write_text("old")
    readers = [api.schedule("ReadPrice", {"log": cluster.log, "gate": gate}) for _ in range(3)]
    wait_for(lambda: len(cluster.events("before")) == 3)
    price.write_text("new")

    refresh = api.schedule("RefreshRegistry")  # A regular job, in the one free slot.
    assert cluster.ended_runs(refresh)[0].state == "C"
    wait_for(lambda: BroadcastRun.objects.filter(job__parent=refresh, state="C").count() == 2)
    gate.touch()
    assert len({cluster.ended_runs(job)[0].node_id for job in readers}) == 2
    assert [event["price"] for event in cluster.events()] == ["old"] * 3 + ["new"] * 3

    everywhere = api.schedule("Work", {"say": "hello"}, every_node=True)
    done = BroadcastRun.objects.filter(job__parent=everywhere, state="C")
    wait_for(lambda: done.count() == 2)
    assert [read_output(run)[0] for run in done] == ["hello\n"] * 2


def test_async_and_shell_jobs_run_and_clean_up_when_killed(cluster, configure):
    configure(SCHEDULER_ALLOW_SHELL="true")
    cluster.start_node(SCHEDULER_MODULES=MODULES)
    job = api.schedule("AsyncWork", start="2090-01-01")
    Job.objects.filter(id=job).update(check_name="AsyncYes", start="2020-01-01T00:00:00Z")
    assert cluster.ended_runs(job)[0].text == "AsyncWork"

    line = "trap 'sleep 0.3; echo cleaned up; exit' TERM; echo waiting; while :; do sleep 1; done"
    for job in (api.schedule("AsyncWork", {"seconds": 600}), api.schedule("Shell", {"command": line})):
        run = cluster.running_run(job)
        wait_for(lambda run=run: "waiting" in read_output(run)[0])
        api.kill(job)
        assert cluster.ended_runs(job)[0].reason == "killed"
        assert read_output(run)[0].endswith("cleaned up\n")

    (failed,) = cluster.ended_runs(api.schedule("Shell", {"command": "echo $DATABASE_URL.; exit 3"}))
    assert (read_output(failed)[0], failed.error.text) == (".\n", "The command exited with status 3.")
    assert not Run.objects.filter(reason="crashed").exists()
