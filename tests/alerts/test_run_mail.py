"""Which rows are written for failures, recoveries and alerts, as time passes."""

from datetime import UTC, datetime, timedelta

import pytest

from jobs import api
from jobs.domain.letters import MOST_LISTED, RunReport
from jobs.domain.results import Result
from jobs.models import Job, Member, Notification, Store
from jobs.store.notices import alert_about_jobs
from jobs.store.run_mail import RunMail

pytestmark = pytest.mark.django_db
START = datetime(2027, 3, 1, 2, tzinfo=UTC)
OWNER, SITE = "owner@example.com", "site@example.com"


@pytest.fixture
def job():
    return api.schedule("Work", title="Nightly", sender=OWNER)


def end(job, second, result=None, *, retried=False, output=""):
    now = START + timedelta(seconds=second)
    result = result or Result("error", error=f"Broke at {second}")
    run = RunReport(
        job, second, f"/runs/{second}/", "node-1", now, now, now, 1, result, (retried and now) or None, output
    )
    mail = RunMail([job], now)
    mail.failed(run) if result.reason else mail.recovered(run, 1, site_too=True)
    mail.post()


def recover(job, second):
    end(job, second, Result())


def written(destination=OWNER):
    rows = Notification.objects.filter(destination=destination).order_by("due", "id")
    return [(row.subject, (row.due - START).total_seconds()) for row in rows]


def test_the_first_failure_tells_everything(job):
    Job.objects.update(command="StoredProcedure")
    end(job, 0, Result("negative", -3, error="The command returned -3."), output="last words\n")
    assert written() == [("Nightly", 0)]
    body = Notification.objects.get().body
    for fact in ("-3 (deadlock victim)", "node-1", "2027-03-01 02:00:00 UTC", "last words", "/runs/0/"):
        assert fact in body


def test_only_a_stored_procedures_result_has_a_meaning(job):
    end(job, 0, Result("negative", -3))
    assert "deadlock" not in Notification.objects.get().body


def test_a_job_that_keeps_failing_is_mailed_every_ten_minutes(job):
    for second in range(0, 1000, 10):
        end(job, second)
    assert written() == [
        ("Nightly", 0),
        ("Nightly (59 more failures)", 600),
        ("Nightly (40 more failures)", 1200),
    ]
    body = Notification.objects.get(count=59).body
    assert body.count(" on node-1: error") == MOST_LISTED
    assert "and 9 more" in body and "Broke at 590" in body


def test_after_a_quiet_spell_a_failure_is_mailed_at_once(job):
    end(job, 0)
    end(job, 601)
    assert written() == [("Nightly", 0), ("Nightly", 601)]


@pytest.mark.parametrize(("second", "leaves"), [(20, 20), (598, 600)])
def test_recovery_follows_the_gathered_failures(job, second, leaves):
    end(job, 0)
    end(job, 10)
    recover(job, second)
    assert written() == [("Nightly", 0), ("Nightly (1 more failure)", leaves), ("Recovered: Nightly", leaves)]


def test_a_job_that_fails_every_other_time_does_not_flood(job):
    for second in range(0, 200, 20):
        end(job, second)
        recover(job, second + 10)
    assert written() == [
        ("Nightly", 0),
        ("Recovered: Nightly", 10),
        ("Nightly (9 more failures)", 600),
        ("Recovered: Nightly", 600),
    ]


def test_the_site_hears_only_of_final_failures_and_stores_do_not_see_its_rows(job, configure):
    configure(SCHEDULER_ALERT_TO=SITE)
    Job.objects.update(store=Store.objects.create(id=7))
    end(job, 0, retried=True)
    end(job, 5)
    assert written(SITE) == [("Nightly", 5)]
    assert set(Notification.objects.values_list("destination", "store_id")) == {(OWNER, 7), (SITE, 0)}


def test_without_a_sender_mail_goes_to_the_owner_or_records_that_it_cannot(job):
    Job.objects.update(sender="  ")
    end(job, 0)
    assert Notification.objects.get().state == "no-address"
    Job.objects.update(member=Member.objects.create(email="member@example.com"))
    end(job, 5)
    assert written("member@example.com") == [("Nightly", 5)]


def test_many_alerts_for_one_address_become_one_message(job):
    many = api.schedule_many({"command": "Work", "sender": SITE} for _ in range(MOST_LISTED + 3))
    alert_about_jobs(Notification.Kind.LATE, dict.fromkeys([job, *many], "It is late."), START)
    assert (written(), written(SITE)) == ([("Late: Nightly", 0)], [("Late: 53 jobs", 0)])
    assert Notification.objects.get(destination=SITE).body.endswith("And 3 more.")
