"""PgBouncer, wrong clocks, other people's locks, and SQLite shared with other writers."""

import math
import os
import shutil
import socket
import subprocess
import time
from collections import Counter
from contextlib import contextmanager
from datetime import timedelta
from itertools import cycle

import psycopg
import pytest
from django.db import connection

from jobs import api
from jobs.models import BroadcastRun, Health, Job, NextRun, Node, Run
from jobs.node.lease import Lease
from jobs.node.watchdog import Watchdog
from jobs.node.watcher import Watcher
from jobs.reports.clock import database_now
from jobs.reports.output import read_output
from tests.faults.conftest import LEASE, outcomes, schedule_misbehaviour, start_gated, timed
from tests.support.cluster import database_url
from tests.support.postgres import free_port
from tests.support.waiting import wait_for


def program(name):
    return shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") or pytest.skip(
        f"{name} is not installed"
    )


def faked_clock(offset):
    """What `faketime` would set. The node is then our own child, and not that program's."""
    library = subprocess.check_output([program("faketime"), "-m", "now", "printenv", "LD_PRELOAD"], text=True)
    return {"LD_PRELOAD": library.strip(), "FAKETIME": f"{offset:+}"}


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def pgbouncer(folder):
    port, database = free_port(), connection.settings_dict
    server = f"host={database['HOST']} port={database['PORT']} user={database['USER']}"
    server += f" password={database['PASSWORD']}" if database["PASSWORD"] else ""
    (folder / "pgbouncer.ini").write_text(
        f"[databases]\npooled = {server} dbname={database['NAME']}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
        f"listen_port = {port}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\n"
        "default_pool_size = 3\nmin_pool_size = 3\nserver_round_robin = 1\n"
        # Nothing of a session survives a transaction, so every notification is lost.
        "server_reset_query_always = 1\n"
    )
    as_user = ["--user=nobody"] if os.geteuid() == 0 else []
    with subprocess.Popen([program("pgbouncer"), *as_user, folder / "pgbouncer.ini"]) as process:
        try:
            wait_for(lambda: answers(port))
            yield f"postgresql://any@127.0.0.1:{port}/pooled"
        finally:
            process.kill()


@pytest.mark.postgres
def test_through_pgbouncer_run_now_pause_kill_and_edit_take_effect(cluster):
    with pgbouncer(cluster.folder) as url:
        node = cluster.start_node("--pool", "default=3", DATABASE_URL=url)
        job = api.schedule("Work", {"seconds": 600}, start=timedelta(days=1), interval=86400)
        api.run_now(job)
        cluster.running_run(job)
        with timed("a kill through PgBouncer, with every notification lost"):
            api.kill(job)
            assert outcomes(cluster, job) == ["killed"]

        with connection.cursor() as cursor:
            cursor.execute("UPDATE schconfig SET sccquery = 'result=7', sccinterval = 1, sccstart = now()")
        assert cluster.ended_runs(job, 2)[1].value == 7

        api.pause(job)
        paused = database_now()
        later = schedule_misbehaviour(cluster, "be_well", start=timedelta(seconds=2))
        assert outcomes(cluster, later) == ["ok"]
        assert not Run.objects.filter(job=job, due__gt=paused + timedelta(seconds=0.02)).exists()
        assert node.stop() == 0 and "Lost touch" not in node.output


@pytest.mark.postgres
def test_nodes_whose_clocks_are_minutes_off_lose_no_one_and_start_nothing_early(cluster):
    offsets = {"slow": -300, "right": 0, "fast": 300}
    for host, offset in offsets.items():
        clock = faked_clock(offset)
        cluster.spawn(
            "runscheduler", "--host", host, "--pool", "default=3", SCHEDULER_LEASE_SECONDS=LEASE, **clock
        )
    for node in cluster.processes:
        node.wait_until_it_says("is ready")
    params = {"log": cluster.log, "fail": 1}
    options = {"start": timedelta(seconds=1), "interval": 2, "policy": 1, "retries": 1, "retry_delay": 1}
    jobs = {api.schedule("Work", params, host=host, **options): offset for host, offset in offsets.items()}
    api.broadcast("Work")

    for job, offset in jobs.items():
        runs = cluster.ended_runs(job, 6)[:6]
        assert [(run.attempt, run.reason) for run in runs] == [(1, "error"), (2, None)] * 3
        assert [(run.due - runs[0].due).seconds for run in runs] == [0, 0, 2, 2, 4, 4]
        for run, event in zip(runs, cluster.events("start", job), strict=False):
            assert run.start.timestamp() <= event["at"] - offset <= time.time()
            assert run.start <= run.started <= run.ended <= database_now()
    assert BroadcastRun.objects.filter(state="C").count() == Node.objects.filter(ended=None).count() == 3
    assert Node.objects.count() == 3


def test_a_leap_of_the_databases_clock_makes_no_node_look_lost(db):
    watcher, now = Watcher(Watchdog(period=1), Lease()), database_now()
    watcher.connected_since = -math.inf
    assert watcher.may_judge(now)

    assert not watcher.may_judge(now + timedelta(hours=1))
    assert not watcher.may_judge(now + timedelta(hours=1)), "until each has had a lease in which to beat"


@pytest.mark.postgres
def test_an_open_transaction_that_locks_rows_holds_up_only_their_own_jobs(cluster):
    cluster.start_node("--pool", "default=8")
    gate = cluster.folder / "gate"
    gated = {"log": cluster.log, "gate": gate, "say": "kept"}
    locks = {
        api.schedule("Work", gated): "schconfig WHERE sccjobrefnum",
        api.schedule("Work", gated, interval=3600): "schactive WHERE scsjobnbr",
        api.schedule("Work", gated): "schstatus WHERE scsjobnbr",
        api.schedule("Work", gated | {"fail": 1}): "schstatus WHERE scsjobnbr",
        (
            failing := api.schedule("Work", gated | {"fail": 1})
        ): f"{Health._meta.db_table} WHERE {Health._meta.pk.column}",
        api.broadcast("Work", gated): "schbrdcst WHERE jobrefnum",
        api.broadcast("Work", gated | {"fail": 1}): "schconfig WHERE sccjobrefnum",
    }
    wait_for(lambda: len(cluster.events("start")) == len(locks))
    waiting = api.schedule("Work", start=timedelta(seconds=1))
    Health.objects.create(job_id=failing)
    failing_beside = api.schedule("Work", {"gate": gate, "fail": 1})

    with psycopg.connect(database_url()) as user:
        for job, rows in (*locks.items(), (waiting, "schactive WHERE scsjobnbr")):
            user.execute(f"SELECT FROM {rows} = %s FOR UPDATE", [job])
        talker = api.schedule("Work", {"say": "live", "gate": gate})
        wait_for(lambda: read_output(cluster.running_run(talker))[0] == "live\n")
        gate.touch()
        wait_for(lambda: len(cluster.events("end")) == len(locks))

        assert outcomes(cluster, failing_beside) == ["error"]
        assert outcomes(cluster, api.schedule("Work", {"fail": 1}, retries=1), 2) == ["error", "ok"]
        wait_for(BroadcastRun.objects.filter(job=api.broadcast("Work"), state="C").exists)
        assert outcomes(cluster, api.schedule("Work", start=timedelta(seconds=1))) == ["ok"]

    runs = [model.objects.filter(job__in=locks) for model in (Run, BroadcastRun)]
    wait_for(lambda: not any(each.filter(ended=None).exists() for each in runs))
    saved = [(run.state, read_output(run)[0]) for each in runs for run in each]
    assert Counter(saved) == {("C", "kept\n"): 4, ("CF", "kept\n"): 3}
    assert outcomes(cluster, waiting) == ["ok"] and len(cluster.events("start")) == len(locks)


@pytest.mark.sqlite
def test_two_nodes_on_sqlite_with_edits_alongside_lose_no_result(cluster):
    both = cluster.start_nodes(2, "--pool", "default=4")
    edited = api.schedule("Work", interval=1)
    jobs = api.schedule_many([{"command": "Work", "params": {"log": cluster.log, "seconds": 0.02}}] * 500)
    targets = cycle(jobs)

    def edit_until_done():
        for edit in (api.pause, api.resume, api.run_now):
            edit(edited)
        api.change(next(targets), title="Edited")
        return not NextRun.objects.exclude(job=edited).exists()

    wait_for(edit_until_done)

    assert Counter(event["job"] for event in cluster.events("start")) == dict.fromkeys(jobs, 1)
    assert (
        Run.objects.filter(job__in=jobs, state="C").count() == Job.objects.filter(status="C").count() == 500
    )
    assert not any("locked" in node.output or "Lost touch" in node.output for node in both)


@pytest.mark.sqlite
def test_a_job_that_holds_sqlites_write_lock_is_still_heard_and_timed_out(cluster):
    node = cluster.start_node("--pool", "default=2")
    beside, gate = start_gated(cluster)
    hog = schedule_misbehaviour(cluster, "hold_the_write_lock", timeout=2)
    wait_for(lambda: cluster.events("start", hog))
    gate.touch()

    [run] = cluster.ended_runs(hog)

    assert run.reason == "timeout" and "xxx" in read_output(run)[0]
    assert outcomes(cluster, beside) == ["ok"] and "Lost touch" not in node.output
