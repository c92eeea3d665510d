"""Store jobs, pools, SQL and alerts on real nodes. Each test shares its nodes among several cases."""

import signal
from collections import Counter
from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest
from django.db import connection
from django.utils import timezone

from jobs import api
from jobs.domain.access import SCHEDULER
from jobs.models import Job, Member, NextRun, Run
from jobs.store import cluster as site
from jobs.store import store_commands, stores
from tests.rules.looking import health, mail, next_run, runs, status
from tests.rules.wcs import job_row, run_row
from tests.support.waiting import wait_for


def add_by_sql(sql, **values):
    sql(job_row(**values))
    return Job.objects.latest("id").id


def test_store_jobs_checks_and_rows_that_cannot_work(cluster, sql, newer_release):
    store, member = stores.create_store("outdoor", SCHEDULER), Member.objects.create().id
    store_commands.add_command(store, "Work", SCHEDULER)
    log = f"'log={cluster.log}&fail=1'"
    checks = {
        name: add_by_sql(sql, STOREENT_ID=store, INTERFACENAME=f"'{name}'", SCCQUERY=log, SCCRECATT=1)
        for name in ("Noted", "Never", "Broken", "Hangs", "com.shop.OtherCmd")
    }
    sql("UPDATE schconfig SET sccrecatt = 0 WHERE interfacename = 'Hangs'")
    recurring = add_by_sql(sql, INTERFACENAME="'Never'", SCCINTERVAL=3600)
    bad_params, no_store = add_by_sql(sql, SCCQUERY="'seconds=long'"), add_by_sql(sql, STOREENT_ID=404)
    order = api.schedule_order(7, "Work", {"log": cluster.log}, store=store, member=member)
    assert next_run(order).state == "W"

    cluster.start_nodes(2, **newer_release)
    wait_for(lambda: Job.objects.exclude(status="C").count() == 1 and health(recurring).declined)

    assert [(each["store"], each["member"]) for each in cluster.events("start", order)] == [(store, member)]
    noted = [each["event"] for each in cluster.events(job=checks["Noted"])]
    assert noted == ["check", "start", "end", "start", "end"], "a retry is not checked again"
    assert runs(checks["Never"]) == runs(recurring) == [] and health(checks["Never"]).declined
    assert next_run(recurring).state == "W" and next_run(recurring).start > timezone.now()
    for job, attempts, words in (
        (checks["Broken"], 2, "the check broke"),
        (checks["Hangs"], 1, "The check Hangs failed: It was stopped after its timeout"),
        (checks["com.shop.OtherCmd"], 2, "There is no check com.shop.OtherCmd"),
        (bad_params, 1, "seconds"),
        (no_store, 1, "There is no store 404"),
    ):
        assert [run.state for run in runs(job) if words in run.error.text] == ["CF"] * attempts
        assert cluster.events(job=job) == []


def test_four_nodes_of_two_releases(cluster, sql, newer_release):
    cluster.start_nodes(3, "--host", "old")
    new_commands = [add_by_sql(sql, SCCPATHINFO="'Newer'", INTERFACENAME="NULL") for _ in range(10)]
    cluster.start_node("--host", "new", **newer_release)
    start = timezone.now() + timedelta(seconds=1)
    ids = api.schedule_many([{"command": "Work", "params": {"log": cluster.log}, "start": start}] * 200)
    pinned = api.schedule_many([{"command": "Work", "host": "NEW"}] * 10)
    for _ in range(20):  # The second insert races with the nodes.
        ids.append(add_by_sql(sql, SCCQUERY=f"'log={cluster.log}'"))
        sql(run_row())
    late = api.schedule("Work", host="far", start=timedelta(seconds=-2), late_after=1)
    stuck = api.schedule("Work", {"seconds": 600}, stuck_after=1)
    hopeless = api.schedule("Work", {"fail": 1}, interval=1, pause_after=2)

    wait_for(lambda: Job.objects.filter(status="A").count() == 2 and mail("stuck"))
    second = api.schedule("Work", {"seconds": 600}, stuck_after=3)
    wait_for(lambda: mail("stuck", second))  # By now every node has looked again.

    assert Counter(each["job"] for each in cluster.events("start")) == dict.fromkeys(ids, 1)
    on_new = Run.objects.filter(job__in=new_commands + pinned).values_list("state", "queue")
    assert list(on_new) == [("C", "new:new-1:default")] * 20
    assert len(mail("late", late) + mail("problem", late)) == len(mail("stuck", stuck)) == 1
    assert (status(hopeless), len(runs(hopeless)), len(mail("paused"))) == ("P", 2, 1)


def test_pools_pauses_and_draining(cluster):
    gate = cluster.folder / "gate"
    site.save_pool("slow", 1, SCHEDULER)
    disabled = cluster.spawn("runscheduler", SCHEDULER_ENABLED="false")
    cluster.spawn("runscheduler", "--clone", "special", "--pool", "gpu=1")
    cluster.start_node("--clone", "general")

    def a_poll_passes():
        cluster.ended_runs(api.schedule("Work", pool="gpu", start=timedelta(seconds=1)))

    def running():
        return Run.objects.filter(ended=None).count()

    held = api.schedule_many([{"command": "Work", "params": {"gate": gate}, "pool": "slow"}] * 3)
    wait_for(running)
    [run] = cluster.ended_runs(api.schedule("Work"))
    assert run.queue.endswith(":general:default") and running() == 1, "a full pool delays no other"
    site.save_pool("slow", 3, SCHEDULER)
    wait_for(lambda: running() == 3)

    site.set_draining("general", True, SCHEDULER)
    a_poll_passes()
    waiting = api.schedule("Work")
    gate.touch()
    assert [cluster.ended_runs(job)[0].state for job in held] == ["C"] * 3 and runs(waiting) == []

    site.set_paused(None, True, SCHEDULER)
    site.set_draining("general", False, SCHEDULER)
    urgent = api.schedule("Work")
    api.run_now(urgent)
    cluster.ended_runs(urgent)
    assert runs(waiting) == [], "only Run now passes a pause"

    until = timezone.now() + timedelta(seconds=2)
    site.set_paused("default", True, SCHEDULER, until)
    site.set_paused(None, False, SCHEDULER)
    own_pause = api.schedule("Work", pool="slow", paused=True)
    api.pause(own_pause, until)
    assert all(cluster.ended_runs(job)[0].started >= until for job in (waiting, own_pause))
    assert disabled.popen.wait(60) == 0 and "runs no job" in disabled.output


def test_followers_and_groups_with_racing_nodes_and_one_killed(cluster):
    nodes = {name: cluster.spawn("runscheduler", "--clone", name) for name in "abc"}
    for node in nodes.values():
        node.wait_until_it_says("is ready")
    gate, logged = cluster.folder / "gate", {"command": "Work", "params": {"log": cluster.log}}
    holder = api.schedule("Work", {"gate": gate}, group="g")
    doomed = cluster.running_run(holder)
    grouped = api.schedule_many([logged | {"group": "g"}] * 30)
    after_all = api.schedule(**logged, after=grouped)
    on_failure, on_success = (
        api.schedule("Work", after=holder, when=when) for when in ("failure", "success")
    )
    roots = api.schedule_many([{"command": "Work", "start": timedelta(seconds=1), "priority": 1}] * 30)
    fan = api.schedule_many([{"command": "Work", "after": roots}] * 10)
    assert [len(cluster.ended_runs(job)) for job in fan] == [1] * 10
    wait_for(lambda: NextRun.objects.filter(blocked_by="g").count() == 30)

    nodes[doomed.queue.split(":")[1]].signal(signal.SIGKILL)
    cluster.ended_runs(after_all)
    cluster.ended_runs(on_failure)

    assert [run.reason for run in runs(holder)] == ["lost"] and runs(on_success) == []
    events = cluster.events()
    assert [each["event"] for each in events] == ["start", "end"] * 31, "no two overlapped"
    assert [*sorted(each["job"] for each in events[:-2:2]), events[-1]["job"]] == [*grouped, after_all]
    assert Run.objects.filter(job__in=[*fan, on_failure]).count() == 11


@pytest.mark.postgres
def test_an_open_transaction_delays_only_the_jobs_that_it_touches(cluster, sql):
    gate = cluster.folder / "gate"
    cluster.start_node("--pool", "default=2")
    running = api.schedule("Work", {"gate": gate}, interval=3600)
    cluster.running_run(running)
    waiting, paused = api.schedule("Work", pool="none"), api.schedule("Work", paused=True)
    api.pause(paused, timedelta(seconds=1))

    sql("BEGIN")
    sql(f"UPDATE schconfig SET sccinterval = 7200 WHERE sccjobrefnum = {running}")
    sql(f"UPDATE schconfig SET sccapptype = NULL WHERE sccjobrefnum = {waiting}")
    sql(f"UPDATE schactive SET scspriority = 9 WHERE scsjobnbr = {paused}")
    sql(job_row(SCCTITLE="'uncommitted'"))
    sql(run_row())
    gate.touch()
    wait_for(lambda: status(paused) == "A")
    with connection.cursor() as cursor:
        cursor.execute("INSERT INTO schconfig (sccpathinfo) VALUES ('Work') RETURNING sccjobrefnum")
        cluster.ended_runs(cursor.fetchone()[0])
    cluster.ended_runs(api.schedule("Work"))
    sql("COMMIT")

    for job in (running, waiting, paused, Job.objects.get(title="uncommitted").id):
        assert [run.state for run in cluster.ended_runs(job)] == ["C"]
    assert next_run(running).start == Job.objects.get(id=running).start + timedelta(hours=2)


def test_a_new_time_zone_moves_the_jobs_that_name_none(cluster):
    start, tokyo = timezone.now() + timedelta(days=2), ZoneInfo("Asia/Tokyo")
    own, sites = (
        api.schedule("Work", cron="0 2 * * *", start=start, timezone=zone) for zone in ("UTC", None)
    )

    cluster.start_node(TIME_ZONE=tokyo.key)

    wait_for(lambda: next_run(sites).start.astimezone(tokyo).hour == 2, what="the new plan")
    assert next_run(sites).start - start <= timedelta(days=1) and next_run(own).start.hour == 2
