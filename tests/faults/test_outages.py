"""The database stops, hangs, or answers into the void."""

import signal
from collections import Counter
from datetime import timedelta

import psycopg
import pytest
from django.db import connection

from jobs import api
from jobs.models import BroadcastRun, NextRun, Node, Run
from jobs.reports.clock import database_now
from jobs.store import nodes
from jobs.store.cycle import open_engine
from jobs.store.cycle.protocol import Fenced, Step, Taker
from tests.faults.conftest import LEASE, are_gone, outcomes, start_family, start_gated, timed
from tests.support.waiting import wait_for

SMALL = ("--pool", "default=2")


def is_out_of_touch(node):
    return node.output.count("Lost touch") > node.output.count("answers again")


def stop(own, mode):
    connection.close()
    own.server.stop(mode)


@pytest.mark.postgres
def test_a_restart_within_the_lease_loses_nothing(own):
    cluster = own.cluster
    both = cluster.start_nodes(2, *SMALL)
    (ending, gate), (lasting, later) = start_gated(cluster, retries=1), start_gated(cluster, "later")
    due_meanwhile = api.schedule("Work", {"log": cluster.log}, start=timedelta(seconds=1))

    for mode in ("immediate", "fast"):
        stop(own, mode)
        wait_for(lambda: all(map(is_out_of_touch, both)))
        gate.touch()
        wait_for(lambda: cluster.events("end", ending))
        own.server.start()
        with timed("from the database's return until both nodes work again"):
            wait_for(lambda: not any(map(is_out_of_touch, both)))
    later.touch()

    assert [outcomes(cluster, job) for job in (ending, lasting, due_meanwhile)] == [["ok"]] * 3
    assert len(cluster.events("start")) == 3
    assert Node.objects.filter(ended=None).count() == Node.objects.count() == 2


@pytest.mark.postgres
def test_a_longer_outage_ends_running_jobs_and_keeps_results_in_hand(own):
    cluster = own.cluster
    cluster.start_nodes(2, *SMALL, SCHEDULER_LEASE_SECONDS=2 * LEASE)
    leaving = cluster.start_node("--pool", "other=1", SCHEDULER_LEASE_SECONDS=120)
    (ending, gate), (endless, family) = start_gated(cluster, retries=1), start_family(cluster, retries=1)

    stop(own, "immediate")
    gate.touch()
    leaving.wait_until_it_says("Lost touch")
    wait_for(lambda: are_gone(family))
    assert leaving.stop() == 0, "with nothing to save, a node need not wait for the database"
    own.server.start()

    assert (outcomes(cluster, ending), outcomes(cluster, endless, 2)) == (["ok"], ["lost", "ok"])
    back = database_now()
    wait_for(lambda: Node.objects.filter(heartbeat__gt=back + timedelta(seconds=LEASE)).count() == 2)
    assert not Node.objects.filter(lease=2 * LEASE, lost=True).exists()


@pytest.mark.postgres
def test_a_connection_that_hangs_is_replaced_and_a_node_that_is_cut_off_ends_its_jobs(own):
    cluster = own.cluster
    node = cluster.start_node(*SMALL, DATABASE_URL=own.by_proxy, SCHEDULER_LEASE_SECONDS=2 * LEASE)
    (ending, gate), (endless, family) = start_gated(cluster, retries=1), start_family(cluster, retries=1)

    own.proxy.hang(new_ones_too=False)
    gate.touch()
    assert outcomes(cluster, ending) == ["ok"] and not are_gone(family)

    own.proxy.hang()
    wait_for(lambda: are_gone(family))
    own.proxy.heal()  # Statements that were held up now reach the server.

    assert outcomes(cluster, endless, 2) == ["lost", "ok"]
    assert len(cluster.events("start")) == Run.objects.count() == 3
    assert node.stop() == 0


@pytest.mark.postgres
def test_whichever_commits_answer_is_lost_runs_start_once_and_results_are_saved_once(own):
    cluster = own.cluster
    cluster.start_node(*SMALL, DATABASE_URL=own.by_proxy)
    cases = [
        ("schstatus WHERE scsstate = 'R'", {}, {}),
        ("schstatus WHERE scsstate = 'C'", {}, {}),
        ("schstatus WHERE scsstate = 'C'", {"say": "once"}, {"interval": 3600}),
        ("schstatus WHERE scsstate = 'CF'", {"fail": 1}, {"retries": 1}),
        ("schactive WHERE scsnode IS NOT NULL", {}, {"check": "Yes"}),
        ("schstatus WHERE scsstate = 'R'", {}, {"check": "Yes"}),
        ("schstatus WHERE scsstate = 'R'", {}, {"group": "one"}),
        ("schbrdcst WHERE jobstate = 'R'", {}, {"pool": "broadcast"}),
        ("schbrdcst WHERE jobstate = 'C'", {}, {"pool": "broadcast"}),
    ]
    with psycopg.connect(own.server.url("faults"), autocommit=True) as onlooker:
        for number, (rows, params, options) in enumerate(cases, 1):
            count = f"SELECT count(*) FROM {rows}"
            before = onlooker.execute(count).fetchone()
            own.proxy.lose_answer(lambda _, c=count, b=before: onlooker.execute(c).fetchone() > b)
            create = api.broadcast if options.pop("pool", None) else api.schedule
            job = create("Work", {"log": cluster.log, **params}, **options)

            wait_for(
                (BroadcastRun if create is api.broadcast else Run).objects.filter(job=job, state="C").exists
            )
            wait_for(lambda number=number: own.proxy.answers_lost == number)
            assert len(cluster.events("start", job)) == 1 + params.get("fail", 0), rows

    assert outcomes(cluster, api.schedule("Work")) == ["ok"]
    assert Counter(Run.objects.values_list("reason", flat=True)) == {None: 8, "error": 1}
    assert len(cluster.events("start")) == 10 and Node.objects.count() == 1
    assert [chunk.text for run in Run.objects.all() for chunk in run.chunks.all()] == ["once\n"]


def test_a_statement_that_arrives_after_the_node_has_reconnected_takes_nothing(world):
    row = NextRun.objects.get(job=api.schedule("Work", pool="late"))
    want = {"route": row.route, "priority": 5, "start": row.start, "id": 0, "queue": "a:a-1:late", "most": 1}
    stale = Taker(world.node.id, world.node.epoch, 1, 0)

    assert nodes.fence(world.node) == []

    with pytest.raises(Fenced):
        open_engine().cycle(Step(wants=[want]), stale)


@pytest.mark.postgres
def test_a_node_that_is_killed_during_an_outage_is_settled_by_its_restart(own):
    node = own.cluster.start_node(*SMALL, DATABASE_URL=own.by_proxy)
    job, family = start_family(own.cluster, retries=1)
    processes = node.family()

    own.proxy.hang()
    node.signal(signal.SIGKILL)

    wait_for(lambda: are_gone(family), what="its jobs to end with no help from the database")
    own.proxy.heal()
    own.cluster.start_node(*SMALL, DATABASE_URL=own.by_proxy)
    assert outcomes(own.cluster, job, 2) == ["lost", "ok"]
    wait_for(lambda: are_gone(processes))
