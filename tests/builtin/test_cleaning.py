from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from jobs import api
from jobs.builtin.cleaning import cut_off
from jobs.models import BroadcastRun, Dependency, Job, NextRun, Notification, Run, RunChunk, RunError, Store
from jobs.store import cleaning
from jobs.store.transactions import writing
from tests.alerts.conftest import post
from tests.builtin.conftest import call, failure, refusal

NOW = datetime(2027, 3, 31, 12, tzinfo=UTC)


def ago(days):
    return timezone.now() - timedelta(days=days)


def add_job(**fields):
    with writing():
        return Job.objects.create(**{"command": "Work", "start": ago(100), "by_hand": False, **fields})


def add_run(job, days, state="C"):
    with writing():
        return Run.objects.create(
            job=job,
            store_id=job.store_id,
            start=ago(days),
            started=ago(days),
            ended=None if state == "R" else ago(days),
            state=state,
            reason="error" if state == "CF" else None,
        )


@pytest.mark.parametrize(
    ("end_time", "days", "expected"),
    [
        ("2027:03:01:02:00:00", None, "2027-03-01 01:00"),
        ("2027-03-01 02:00", None, "2027-03-01 01:00"),
        ("2027-03-01T02:00:00Z", None, "2027-03-01 02:00"),
        ("2027-03-01T02:00:00 05:00", None, "2027-02-28 21:00"),
        ("lastweek", None, "2027-03-24 12:00"),
        ("LASTMONTH", None, "2027-03-01 12:00"),
        ("", 0, "2027-03-31 12:00"),
    ],
)
def test_spellings_of_the_cut_off(settings, end_time, days, expected):
    settings.TIME_ZONE = "Europe/Berlin"
    assert f"{cut_off(end_time, days, NOW):%Y-%m-%d %H:%M}" == expected


@pytest.mark.parametrize(
    ("params", "field"),
    [
        ({}, "params"),
        ({"days": 1, "endTime": "LASTWEEK"}, "params"),
        ({"days": -1}, "params.days"),
        ({"endTime": "2027:02:31:00:00:00"}, "params.endTime"),
        ({"days": 1, "jobid": 5}, "params.jobId"),
    ],
)
def test_a_doubtful_request_is_refused(params, field):
    assert list(refusal("CleanJob", **params)) == [field]


def test_it_removes_old_runs_but_keeps_those_that_are_needed(db, monkeypatch, capsys):
    monkeypatch.setattr(cleaning, "_LISTED_AT_ONCE", 25)
    job = add_job(interval=60)
    old = [add_run(job, days, "CF" if days % 2 else "C") for days in range(90, 30, -1)]
    recent_success, running = add_run(job, 1), add_run(job, 95, "R")
    with writing():
        NextRun.objects.create(job=job, start=ago(0), state="IF", retry_of=old[1].id, anchor=job.start)
        Dependency.objects.create(job=add_job(when="success"), upstream=job, met_by=old[2].id)
        RunError.objects.create(run=old[3], text="Broke")
        RunChunk.objects.create(run=old[3], position=0, until=2, text="hi")
    assert call("CleanJob", endTime="LASTWEEK") == 57
    assert set(Run.objects.all()) == {old[1], old[2], old[-1], recent_success, running}
    assert not RunError.objects.exists() and not RunChunk.objects.exists()
    assert "Removed 57 runs from before" in capsys.readouterr().out


def test_it_removes_ended_jobs_but_keeps_those_that_are_needed(db):
    ended, deleted = add_job(status="C"), add_job(status="D", start=ago(-5))
    recent, named, awaited = add_job(status="C"), add_job(status="C", name="kept"), add_job(status="C")
    parent = add_job(interval=60, command="AddBroadcastJob")
    expired, last = (add_job(status="C", pool="broadcast", parent=parent) for _ in range(2))
    for job, days in ((ended, 20), (deleted, 20), (recent, 1)):
        add_run(job, days)
    with writing():
        Dependency.objects.create(job=parent, upstream=awaited)
        for job in (expired, last):
            BroadcastRun.objects.create(job=job, clone_id="a-1", state="C", ended=ago(20))
    call("CleanJob", days=7)
    assert set(Job.objects.all()) == {recent, named, awaited, parent, last}
    assert BroadcastRun.objects.get().job == last


def test_mail_that_may_still_leave_is_kept(db):
    waiting = post("ops@example.com", created=ago(1), due=ago(1))
    post("ops@example.com", created=ago(1), state="sent")
    post("ops@example.com", created=ago(9), due=ago(9))
    call("CleanJob", days=0)
    assert Notification.objects.get() == waiting


def test_it_keeps_to_one_job_or_store(db):
    north, south = Store.objects.create(id=1), Store.objects.create(id=2)
    jobs = [add_job(status="C", store_id=store_id) for store_id in (north.id, south.id, south.id, 0)]
    for job in jobs:
        add_run(job, 20)
    of_north = api.Run(store_id=north.id)
    assert "only that store" in failure("CleanJob", of_north, days=0, storeId=south.id)
    assert call("CleanJob", of_north, days=0, jobId=jobs[1].id) == 0
    call("CleanJob", of_north, days=0)
    assert set(Job.objects.all()) == set(jobs[1:])
    call("CleanJob", days=0, jobId=jobs[1].id)
    assert set(Job.objects.all()) == set(jobs[2:])
    call("CleanJob", days=0, storeId=0)
    assert [run.job for run in Run.objects.all()] == [jobs[2]]
