"""A cycle reads only its own rows, whatever PostgreSQL believed of the tables when it made its plans."""

from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from jobs import api
from jobs.domain.results import Result
from jobs.models import Job
from jobs.reports.job_list import matching
from jobs.store import nodes
from jobs.store.advancing import advance
from jobs.store.cycle import open_engine
from jobs.store.cycle.protocol import Step, Taker
from jobs.store.endings import Ending

pytestmark = pytest.mark.postgres


def rows_read():
    with connection.cursor() as cursor:
        cursor.execute(
            """SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
               WHERE relname ~ '^sch(config|active|status)' AND relkind IN ('r', 'i')"""
        )
        return cursor.fetchone()[0]


@pytest.mark.parametrize("analyzed_with", [None, 0, 3])
def test_plans_made_for_tiny_tables_stay_good(db, analyzed_with):
    node = nodes.join(clone_id="a", host="a", pid=1, release="1", commands=["Work"], key_digest="", lease=60)
    engine, taker, tomorrow = open_engine(), Taker(node.id, 0, 1, 0), timedelta(days=1)

    def run_due_jobs():
        [head] = engine.survey(node.id, ["default"])[1]
        want = {"route": "default", "priority": 5, "start": head.start, "id": 0, "queue": "q", "most": 10}
        claims = advance(engine, taker, Step(wants=[want]), [], [])
        advance(engine, taker, Step(), [Ending(claim, timezone.now(), Result()) for claim in claims], [])
        return len(claims)

    if analyzed_with is not None:
        api.schedule_many([{"command": "Work", "start": tomorrow}] * analyzed_with)
        connection.cursor().execute("ANALYZE schconfig, schactive, schstatus")
    due_now = [{"command": "Work"}, {"command": "Work", "interval": 3600}]
    api.schedule_many(due_now)
    assert run_due_jobs() == 2
    [job, *_] = api.schedule_many([{"command": "Work", "start": tomorrow}] * 2000)
    connection.cursor().execute(
        "INSERT INTO schstatus (scsjobnbr, scsprefstart, scsactlstart, scsstate, scsnode) "
        "SELECT %s, now(), now(), 'C', 0 FROM generate_series(1, 2000)",
        [job],
    )
    api.schedule_many(due_now * 5)
    before = rows_read()

    assert run_due_jobs() == 10

    assert rows_read() - before < 200


def test_a_search_for_jobs_can_use_its_index(db):
    connection.cursor().execute("SET LOCAL enable_seqscan = off; SET LOCAL enable_indexscan = off")
    assert "schconfig_texts" in Job.objects.filter(matching("stock")).explain()
