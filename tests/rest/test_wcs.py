from datetime import UTC, datetime, time
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

import pytest

from jobs.models import Job
from jobs.store import store_commands
from tests.support.world import ROOT

FORM = "application/x-www-form-urlencoded"


@pytest.mark.parametrize("way", ["query", "form", "multipart", "json"])
def test_add_job_takes_every_parameter_in_any_way(world, call, settings, way):
    settings.TIME_ZONE = "Europe/Berlin"
    given = {
        "pathInfo": "Work",
        "queryString": "say=a%26b&fail=1",
        "start": "2031:07:01:02:30:00",
        "name": "shop_admin",
        "host": "alpha",
        "interval": 600,
        "attempts": 3,
        "delay": 20,
        "schedulerPolicy": 1,
        "priority": 7,
        "applicationType": "default",
        "storeId": world.shop.id,
        "checkCmdId": world.shop.check,
        "description": "Nightly",
        "URL": "basemall.jsp",
        "langId": -1,
    }
    response = {
        "query": lambda: call(f"POST /AddJob?{urlencode(given)}"),
        "form": lambda: call.client.post("/api/AddJob", urlencode(given), FORM),
        "multipart": lambda: call.client.post("/api/AddJob", given),
        "json": lambda: call("POST /AddJob", given),
    }[way]()
    expected = {
        "command": "Work",
        "params": {"say": "a&b", "fail": "1"},
        "start": "2031-07-01T00:30:00Z",
        "member": world.member("shop_admin").id,
        "host": "alpha",
        "interval": 600,
        "retries": 3,
        "retry_delay": 20,
        "policy": 1,
        "priority": 7,
        "pool": "default",
        "store": world.shop.id,
        "check": "Yes",
        "description": "Nightly",
    }
    assert call.ok(f"GET /jobs/{response.json()['jobId']}").items() >= expected.items()


def test_a_bare_time_is_today_in_the_sites_zone(call, settings):
    zone = ZoneInfo("Pacific/Kiritimati")
    settings.TIME_ZONE = zone.key
    before = datetime.now(zone).date()
    job = Job.objects.get(id=call.ok("POST /AddJob?pathInfo=Work&start=14:05:00")["jobId"])
    assert job.start.astimezone(zone).time() == time(14, 5)
    assert before <= job.start.astimezone(zone).date() <= datetime.now(zone).date()


def test_edit_job_changes_only_what_it_names_and_remove_job_deletes(world, call):
    job_id = world.shop.job
    call.ok(f"POST /EditJob?jobId={job_id}&schedulePolicy=2&checkCmdId=0&queryString=")
    job = Job.objects.get(id=job_id)
    assert (job.policy, job.check_name, job.query, job.interval) == (2, None, None, 3600)
    call.ok(f"POST /RemoveJob?jobId={job_id}")
    assert Job.objects.get(id=job_id).status == "D"


@pytest.mark.parametrize(
    ("request_line", "name", "message"),
    [
        ("AddJob?start=10:00:00", "pathInfo", "needs a command"),
        ("AddJob?pathInfo=Wrok", "pathInfo", "Did you mean Work"),
        ("AddJob?pathInfo=Work&start=25:00:00", "start", "YYYY:MM:DD:HH:MM:SS"),
        ("AddJob?pathInfo=Work&atempts=3", "atempts", "Did you mean attempts"),
        ("AddJob?pathInfo=Work&schedulerPolicy=9", "schedulerPolicy", "once (0)"),
        ("AddJob?pathInfo=Work&queryString=fail%3Dx", "queryString", "fail"),
        ("AddJob?pathInfo=Work&checkCmdId=404", "checkCmdId", "no check 404"),
        ("AddJob?pathInfo=Work&name=stranger", "name", "stranger"),
        ("EditJob?priority=1", "jobId", "required"),
        ("RemoveJob?jobId=x", "jobId", "whole number"),
        ("CleanJob", "parameters", "cut-off"),
        ("CleanJob?endTime=soon", "endTime", "LASTWEEK"),
        ("CleanJob?endTime=2999:01:01:00:00:00", "endTime", ""),
        ("RefreshRegistry?registryName=Nope", "registryName", "no registry"),
        ("OrderSchedule?orderId=5", "storeId", "belongs to a store"),
    ],
)
def test_errors_use_wcs_names(call, request_line, name, message):
    assert message in call.refused(422, f"POST /{request_line}")["errors"][name]


def test_clean_job_and_broadcasts_make_jobs(world, call):
    def made(request_line):
        job = Job.objects.get(id=call.ok(f"POST /{request_line}")["jobId"])
        return job.command, job.pool, job.query

    assert made(f"CleanJob?endTime=2020:01:02:03:04:05&jobId={world.shop.job}") == (
        "CleanJob",
        None,
        f"endTime=2020-01-02T03:04:05%2B00:00&jobId={world.shop.job}",
    )
    assert made("AddBroadcastJob?pathInfo=Work&queryString=say%3Dx&storeId=1") == (
        "Work",
        "broadcast",
        "say=x",
    )
    assert made("RefreshRegistry") == ("RefreshRegistry", "broadcast", None)


def test_an_order_is_scheduled_and_cancelled_by_its_id(world, call):
    world.node.commands = ["ScheduledOrderProcess"]
    world.node.save()
    store_commands.add_command(world.shop.id, "ScheduledOrderProcess", ROOT)
    line = f"POST /OrderSchedule?orderId=55&storeId={world.shop.id}&start=2031:01:01:00:00:00&interval=604800"
    job = Job.objects.get(id=call.ok(line)["jobId"])
    assert (job.command, job.query) == ("ScheduledOrderProcess", "orderId=55")
    assert job.start == datetime(2031, 1, 1, tzinfo=UTC)
    assert call.ok("POST /ScheduledOrderCancel?orderId=55") == {"jobIds": [job.id]}
    call.refused(404, "POST /ScheduledOrderCancel?orderId=55")


def test_a_link_cannot_run_a_command(world, call):
    assert call(f"GET /RemoveJob?jobId={world.shop.job}").status_code == 405
