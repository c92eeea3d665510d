from datetime import timedelta
from itertools import product
from types import SimpleNamespace

import pytest

from jobs import api
from jobs.models import Job, NextRun, Run
from jobs.node.hands import Hand
from jobs.node.live import save_running
from jobs.node.tasks import Task
from jobs.store.facts import JobFacts
from tests.console.pages import said

STATUSES = ("SCHEDULED", "QUEUED", "WAITING", "RUNNING", "COMPLETED", "SUSPECT", "KILL")


@pytest.fixture(autouse=True)
def empty_site(world):
    api.delete(world.site_job)


def schedule(count, **keywords):
    return api.schedule_many(
        {"command": "Work", "start": timedelta(hours=n + 1), **keywords} for n in range(count)
    )


def end_runs(world, job_id, count, **fields):
    for number in range(count):
        times = {
            "started": world.now - timedelta(minutes=number + 1),
            "ended": world.now - timedelta(minutes=number),
        }
        Run.objects.create(
            job_id=job_id, start=world.now, **{"state": "C", "value": number, **times, **fields}
        )


def window(client, **query):
    return client.get("/monitor/", query).context["window"]


def statuses(client, **query):
    return [entry.status for entry in window(client, **query).entries]


def change(client, was, status, **fields):
    return client.post("/monitor/status/", {"was": was, "status": status, **fields}, follow=True)


def test_the_window_and_its_steps(world, admin, take):
    jobs = schedule(30)
    end_runs(world, jobs[0], 20)
    take(jobs[1])

    assert statuses(admin) == ["COMPLETED"] * 3 + ["RUNNING"] + ["SCHEDULED"] * 8
    assert [entry.result for entry in window(admin).entries[:5]] == ["2", "1", "0", "NULL", ""]
    assert statuses(admin, backward=1) == ["COMPLETED"] * 12 + ["RUNNING"] + ["SCHEDULED"] * 8
    assert statuses(admin, forward=1) == ["COMPLETED"] * 3 + ["RUNNING"] + ["SCHEDULED"] * 17


def test_a_long_run_is_the_last_ended_however_many_started_after_it(world, admin, take):
    [quick, slow] = schedule(2)
    end_runs(world, quick, 600)
    take(slow)
    run = Run.objects.get(job_id=slow)
    task = Task(JobFacts(slow, "Work", world.now), row=True, pool="default", run_id=run.id)
    save_running(SimpleNamespace(busy={task: Hand(0, 0, 0, pid=-1)}), now=86400)
    NextRun.objects.filter(job_id=slow).update(node=None, run=None)
    times = {"started": world.now - timedelta(days=1), "ended": world.now + timedelta(seconds=1)}
    Run.objects.filter(id=run.id).update(state="C", value=777, **times)

    assert [entry.result for entry in window(admin).entries[:3]] == ["1", "0", "777"]


def test_every_taken_run_is_shown_even_past_twelve(admin, take):
    for number, job_id in enumerate(schedule(15)[:14]):
        take(job_id, starts=number > 0)
    assert statuses(admin) == ["WAITING"] + ["RUNNING"] * 13


def test_it_refreshes_sooner_while_anything_is_queued(admin):
    schedule(1)
    assert window(admin).refresh_seconds == 60
    api.schedule("Work", start=timedelta(minutes=-5))

    queued = window(admin)
    assert (queued.refresh_seconds, queued.entries[0].status) == (10, "QUEUED")
    assert queued.entries[0].seconds <= -300


def test_a_failure_is_suspect_with_its_value_or_reason(world, admin):
    [job_id] = schedule(1)
    end_runs(world, job_id, 1, state="CF", reason="negative", value=-3)
    end_runs(world, job_id, 1, state="CF", reason="killed", value=None)
    shown = [(entry.status, entry.result) for entry in window(admin).entries[:2]]
    assert shown == [("SUSPECT", "-3"), ("SUSPECT", "killed")]


def test_a_procedure_is_named_and_has_no_cpu(world, admin):
    [job_id] = schedule(1)
    Job.objects.filter(id=job_id).update(command="StoredProcedure", query="database=sales&name=close_day")
    end_runs(world, job_id, 1, cpu=0.5)
    entry = window(admin).entries[0]
    assert (entry.procname, entry.cpu, entry.seconds) == ("close_day", None, 60)


def test_paused_and_deleted_jobs_and_broadcasts_are_left_out(world, admin):
    for job_id, action in zip(schedule(2), (api.pause, api.delete), strict=True):
        end_runs(world, job_id, 1)
        action(job_id)
    assert statuses(admin) == []


def test_scheduled_becomes_queued_unless_the_page_is_stale(admin):
    [job_id] = schedule(1, interval=3600)
    seen = {"job": job_id, "version": window(admin).entries[0].version}

    change(admin, "SCHEDULED", "QUEUED", **seen)
    assert statuses(admin) == ["QUEUED"]
    assert "no longer scheduled" in said(change(admin, "SCHEDULED", "QUEUED", **seen))


def test_kill_names_the_run_that_the_page_showed(world, admin, take):
    [job_id] = schedule(1, interval=3600)
    end_runs(world, job_id, 1)
    earlier, running = Run.objects.get(job_id=job_id), take(job_id)

    assert "has ended already" in said(change(admin, "RUNNING", "KILL", run=earlier.id))
    assert change(world.client("shop_admin"), "RUNNING", "KILL", run=running.id).status_code == 404
    assert change(world.client("site_viewer"), "RUNNING", "KILL", run=running.id).status_code == 403
    assert not Run.objects.filter(kill_requested=True).exists()
    change(admin, "RUNNING", "KILL", run=running.id)
    assert Run.objects.get(kill_requested=True) == running


def test_every_other_change_is_refused(admin, take):
    waiting, taken = schedule(2)
    fields = {"job": waiting, "version": NextRun.objects.get(job_id=waiting).version, "run": take(taken).id}
    for was, status in set(product(STATUSES, STATUSES)) - {("SCHEDULED", "QUEUED"), ("RUNNING", "KILL")}:
        admin.post("/monitor/status/", {"was": was, "status": status, **fields})

    response = admin.get("/monitor/")
    assert said(response).count("A status can change only") == len(STATUSES) ** 2 - 2
    assert [entry.status for entry in response.context["window"].entries] == ["RUNNING", "SCHEDULED"]
    assert not Run.objects.filter(kill_requested=True).exists()
