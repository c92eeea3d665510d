"""Regular jobs on real nodes."""

from collections import Counter
from datetime import timedelta
from itertools import pairwise

from django.utils import timezone

from jobs import api
from jobs.models import Job, NextRun, Run
from tests.support.waiting import wait_for


def test_a_job_runs_and_leaves_its_history(cluster):
    node = cluster.start_node("--host", "Web1")
    job = api.schedule("Work", {"log": cluster.log, "say": "hello", "result": 7})

    [run] = cluster.ended_runs(job)

    assert (run.state, run.result, run.value, run.reason, run.attempt) == ("C", "S", 7, None, 1)
    assert run.queue == "Web1:Web1-1:default"
    assert run.start == run.due <= run.started <= run.ended
    assert run.cpu >= 0 and run.memory > 1000
    assert [chunk.text for chunk in run.chunks.all()] == ["hello\n"]
    assert Job.objects.get(id=job).status == "C"
    assert not NextRun.objects.exists()
    assert [event["run"] for event in cluster.events("start")] == [run.id]
    assert node.stop() == 0
    assert node.output.count(f"Job {job} Work, run {run.id}, succeeded") == 1


def test_three_nodes_start_each_of_thousands_of_jobs_once(cluster):
    cluster.start_nodes(3)
    start = timezone.now() + timedelta(seconds=1)
    ids = api.schedule_many(
        {"command": "Work", "params": {"log": cluster.log}, "start": start} for _ in range(4000)
    )

    wait_for(lambda: not NextRun.objects.exists())

    assert Counter(event["job"] for event in cluster.events("start")) == dict.fromkeys(ids, 1)
    assert min(event["at"] for event in cluster.events("start")) >= start.timestamp()
    assert Counter(Run.objects.values_list("state", flat=True)) == {"C": 4000}


def test_retries_keep_the_due_time_and_name_the_failed_run(cluster):
    cluster.start_node()
    recovers = api.schedule("Work", {"fail": 2}, retries=3, retry_delay=1)
    gives_up = api.schedule("Work", {"fail": 9}, retries=1)

    runs = cluster.ended_runs(recovers, 3)

    assert [(run.state, run.attempts_left, run.attempt) for run in runs] == [
        ("CF", 3, 1),
        ("CF", 2, 2),
        ("C", 1, 3),
    ]
    assert [run.retry_of for run in runs] == [None, runs[0].id, runs[1].id]
    assert len({run.due for run in runs}) == 1
    assert all(later.started >= earlier.ended + timedelta(seconds=1) for earlier, later in pairwise(runs))
    assert runs[0].error.text.startswith("RuntimeError: attempt 1 went wrong\n\nTraceback")
    assert [run.state for run in cluster.ended_runs(gives_up, 2)] == ["CF", "CF"]
    assert set(Job.objects.values_list("status", flat=True)) == {"C"}


def test_intervals_do_not_drift_through_slow_runs_a_manual_run_and_a_restart(cluster):
    node = cluster.start_node()
    job = api.schedule("Work", {"log": cluster.log, "seconds": 0.3}, interval=1)
    cluster.ended_runs(job, 2)
    api.run_now(job)
    wait_for(Run.objects.filter(manual=True, state="C").exists)
    assert node.stop() == 0
    before = Run.objects.count()
    cluster.start_node()

    runs = cluster.ended_runs(job, before + 2)

    start = Job.objects.get(id=job).start
    scheduled = [run.due for run in runs if not run.manual]
    assert len(scheduled) == len(set(scheduled)) == len(runs) - 1
    assert {(due - start) % timedelta(seconds=1) for due in scheduled} == {timedelta(0)}
    events = [event["event"] for event in cluster.events()]
    assert set(events[::2]) == {"start"} and set(events[1::2]) == {"end"}
    assert {run.queue for run in runs} == {runs[0].queue}, "a restart gets its clone id back"


def test_due_runs_go_by_priority_then_time_and_run_now_goes_first(cluster):
    now = timezone.now()

    def add(priority, minutes_ago, **options):
        start = now - timedelta(minutes=minutes_ago)
        return api.schedule("Work", {"log": cluster.log}, priority=priority, start=start, **options)

    low, normal_late, high = add(1, 9), add(0, 1), add(10, 0)
    normal_early, pinned, manual = add(5, 3), add(5, 2, host="here"), add(1, -60)
    api.run_now(manual)
    cluster.start_node("--pool", "default=1", "--host", "HERE")

    cluster.ended_runs(low)

    assert [event["job"] for event in cluster.events("start")] == [
        manual,
        high,
        normal_early,
        pinned,
        normal_late,
        low,
    ]


def test_the_three_policies_after_downtime(cluster):
    start = timezone.now().replace(microsecond=0) - timedelta(hours=3, minutes=5)
    once, every, skip = (
        api.schedule("Work", start=start, interval=3600, policy=policy) for policy in range(3)
    )
    missed = [start + timedelta(hours=hours) for hours in range(4)]
    cluster.start_node()

    wait_for(lambda: NextRun.objects.filter(start=start + timedelta(hours=4)).count() == 3)

    dues = {
        job: list(Run.objects.filter(job=job).order_by("id").values_list("due", flat=True))
        for job in (once, every, skip)
    }
    assert dues == {once: missed[-1:], every: missed, skip: []}
    assert [Job.objects.get(id=job).health.dropped for job in (once, skip)] == [3, 4]
