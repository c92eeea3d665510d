"""`jobs.api`: what it stores, what it refuses, and whose transaction it uses."""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.db import transaction

from jobs import api
from jobs.models import AuditEntry, Job, NextRun, Replan
from jobs.reports.clock import database_now
from jobs.store.keywords import KEYWORDS
from tests.rules.looking import next_run, status
from tests.support.commands import never, sync_stock

pytestmark = pytest.mark.django_db


def test_options_lists_every_keyword():
    assert {"command", "params", *api.Options.__annotations__} == set(KEYWORDS)


def test_values_may_be_given_as_python_has_them():
    job_id = api.schedule(
        sync_stock,
        {"warehouse": "a&b=ü", "full": True},
        start=date(2400, 1, 2),
        timezone=ZoneInfo("Asia/Tokyo"),
        interval=timedelta(minutes=5),
        timeout="1h 30m",
        policy="skip",
        check=never,
        sender=["a@example.com", "b@example.com"],
        pool="Night",
    )
    job = Job.objects.get(id=job_id)
    assert (job.command, job.query) == ("SyncStock", "warehouse=a%26b%3D%C3%BC&full=true")
    assert job.start == next_run(job_id).start == datetime(2400, 1, 1, 15, tzinfo=UTC)
    assert (job.interval, job.timeout, job.policy, job.check_name, job.pool) == (
        300,
        5400,
        2,
        "Never",
        "night",
    )
    api.change(job_id, timeout=None, policy=None)
    assert Job.objects.values_list("timeout", "policy", "interval").get() == (None, 0, 300)


BAD = [
    ({"command": "SyncStok"}, "command: There is no command SyncStok. Did you mean SyncStock?"),
    ({"command": None}, "command: A job needs a command"),
    ({"command": print}, "command: .* has not been decorated"),
    ({"command": "SyncStock"}, "params.warehouse: "),
    ({"params": {"seconds": "long"}}, "params.seconds: "),
    ({"params": {"say": {"a": 1}}}, "params: Say must be text"),
    ({"params": {"say": "x" * 3000}}, "params: .* limit is 3,000"),
    ({"params": 7}, "params: Give "),
    ({"intervall": 5}, "intervall: .* Did you mean interval?"),
    ({"interval": -1}, "interval: Give a duration from 0"),
    ({"interval": 0.5}, "interval: Give whole seconds"),
    ({"interval": float("nan")}, "interval: Give a duration"),
    ({"start": "tomorrow"}, "start: Give a time such as"),
    ({"start": 1700000000}, "start: Give a datetime"),
    ({"start": datetime.max}, "start: Give a time between"),
    ({"end": timedelta(hours=-1)}, "end: The end is before the start"),
    ({"cron": "0 0 1 1 *", "start": "2400-02-01", "end": "2400-03-01"}, "end: The job would never run"),
    ({"cron": "0 0 31 2 *"}, "cron: .* never matches"),
    ({"cron": "daily"}, "cron: .* five fields"),
    ({"cron": "*/0 * * * *"}, "cron: .* bad minute"),
    ({"cron": "² * * * *"}, "cron: .* bad minute"),
    ({"timezone": "Europe/Berlim"}, "timezone: .* Did you mean Europe/Berlin?"),
    ({"calendar": "None such"}, "calendar: There is no calendar"),
    ({"policy": 3}, "policy: Give once"),
    ({"priority": 11}, "priority: .* from 0 to 10"),
    ({"retries": -1}, "retries: Give a whole number"),
    ({"backoff": "maybe"}, "backoff: Give true or false"),
    ({"pool": "defualt"}, "pool: .* Did you mean default?"),
    ({"pool": "a b"}, "pool: A pool's name"),
    ({"title": "a\0"}, "title: It holds a NUL"),
    ({"sender": "nobody"}, "sender: 'nobody' is not a mail address"),
    ({"store": 10**30}, "store: Give a whole number"),
    ({"store": "9" * 30}, "store: There is no store"),
    ({"member": "nobody"}, "member: There is no member"),
    ({"check": "Nevr"}, "check: .* Did you mean Never?"),
    ({"after": [404]}, "after: There is no job 404"),
    ({"when": "failure"}, "when: It applies only"),
    ({"pool": "broadcast", "interval": 5}, "interval: A broadcast runs once"),
    ({"pool": "broadcast", "every_node": True}, "every_node: A broadcast runs once"),
]


@pytest.mark.parametrize(("keywords", "message"), BAD, ids=[message for _, message in BAD])
def test_a_bad_value_is_named_and_nothing_is_stored(keywords, message):
    with pytest.raises(api.Invalid, match=f"^Job 2: {message}"):
        api.schedule_many([{"command": "Work"}, {"command": "Work"} | keywords])
    assert not Job.objects.exists()


def test_schedule_many_takes_only_dicts_and_is_all_or_nothing_across_batches():
    with pytest.raises(api.Invalid, match="Job 601: jobs: Give a dict"):
        api.schedule_many([*[{"command": "Work"}] * 600, "Work"])
    ids = api.schedule_many({"command": "Work", "title": str(number)} for number in range(600))
    assert dict(Job.objects.values_list("id", "title")) == dict(zip(ids, map(str, range(600)), strict=True))


@pytest.mark.parametrize("action", [api.run_now, api.pause, api.resume, api.delete, api.kill, api.change])
def test_a_wrong_id(action):
    with pytest.raises(api.NotFound, match="There is no job 404"):
        action(404)
    with pytest.raises(api.Invalid, match="job_id: Give a whole number, not 'Work'"):
        action("Work")


def test_what_a_job_cannot_do_says_why():
    job, broadcast = api.schedule("Work", title="Feed"), api.broadcast("Work")
    with pytest.raises(api.Refused, match="Feed is not running"):
        api.kill(job)
    with pytest.raises(api.Invalid, match="until: The pause would end in the past"):
        api.pause(job, "2001-01-01")
    api.delete(job)
    for action in (api.run_now, api.pause, api.resume, api.change):
        for job_id, why in ((job, "deleted"), (broadcast, "broadcast")):
            if (action, job_id) != (api.resume, broadcast):
                with pytest.raises(api.Refused, match=why):
                    action(job_id)


def test_every_call_joins_the_callers_transaction():
    kept = api.schedule("Work", interval=60)
    with transaction.atomic():
        api.schedule("Work")
        api.schedule_many([{"command": "Work"}])
        api.broadcast("Work")
        for action in (api.run_now, api.pause, api.resume, api.delete):
            action(kept)
        with pytest.raises(api.Invalid):
            api.schedule("Work", priority=99)
        assert Job.objects.count() == 4, "a refusal does not spoil the transaction"
        transaction.set_rollback(True)
    assert Job.objects.count() == NextRun.objects.count() == AuditEntry.objects.count() == 1
    assert status(kept) == "A" and not Replan.objects.exists()

    Job.objects.update(interval=5)
    assert Replan.objects.exists(), "the caller's own writes count as hand-written"


def test_a_change_sees_through_every_node():
    job = api.schedule("Work", {"say": "a"}, interval=60)
    stored = Job.objects.values_list("command", "query").get
    api.change(job, every_node=True)
    assert stored() == ("AddBroadcastJob", "pathInfo=Work&queryString=say%3Da")
    api.change(job, params={"say": "b"})
    api.change(job, title="Everywhere")
    assert stored() == ("AddBroadcastJob", "pathInfo=Work&queryString=say%3Db")
    api.change(job, every_node=False)
    assert stored() == ("Work", "say=b")


def test_orders_are_store_jobs_known_by_their_order(world):
    job = api.schedule_order(55, "Work", "say=hi", store="outdoor", interval=60)
    assert Job.objects.get(id=job).query == "say=hi&orderId=55"
    assert api.scheduled_orders(55) == [(55, job)] and len(api.scheduled_orders()) == 3
    with pytest.raises(api.Invalid, match="order_id"):
        api.cancel_order(None)
    with pytest.raises(api.Invalid, match="belongs to a store"):
        api.schedule_order(56, "Work")
    with pytest.raises(api.Invalid, match="not one of this store's commands"):
        api.schedule_order(56, "SyncStock", store="outdoor")
    assert api.cancel_order(55) == [job] and status(job) == "D" and len(api.scheduled_orders()) == 2
    with pytest.raises(api.NotFound):
        api.cancel_order(55)


@pytest.mark.parametrize(
    "sender",
    [
        "Site Owner <a@example.com>, b@example.com",
        '"Owner, Site" <a@example.com>; "b@example.com" <b@example.com>',
        "<a@example.com> <b@example.com>",
    ],
)
def test_senders_may_be_pasted_from_a_mail_program(db, sender):
    assert Job.objects.get(id=api.schedule("Work", sender=sender)).sender == "a@example.com, b@example.com"


def test_jobs_added_in_a_burst_are_due_at_once_and_in_order(db):
    ids = [api.schedule("Work") for _ in range(50)]
    starts = list(Job.objects.filter(id__in=ids).order_by("id").values_list("start", flat=True))
    assert starts == sorted(starts)
    assert timedelta(0) <= database_now() - starts[-1] < timedelta(minutes=1)
