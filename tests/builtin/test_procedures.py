"""StoredProcedure, against a PostgreSQL server of its own."""

import signal
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from jobs import api
from jobs.builtin.procedures import session_label
from jobs.models import Run
from jobs.reports.output import read_output
from tests.builtin.conftest import call, failure, refusal
from tests.support.postgres import Postgres, free_port
from tests.support.waiting import wait_for

pytestmark = pytest.mark.postgres
ROUTINES = """
    CREATE SCHEMA "Sales%";
    CREATE TABLE days (note text);
    CREATE FUNCTION add(a int, b int DEFAULT 10) RETURNS int RETURN a + b;
    CREATE FUNCTION total(VARIADIC n numeric[]) RETURNS numeric RETURN (SELECT sum(x) FROM unnest(n) x);
    CREATE FUNCTION "Sales%"."Echo"(t text) RETURNS text RETURN coalesce(t, 'nothing');
    CREATE FUNCTION is_even(n int) RETURNS bool RETURN n % 2 = 0;
    CREATE FUNCTION nothing() RETURNS void LANGUAGE plpgsql AS 'BEGIN END';
    CREATE FUNCTION pair(OUT code int, n int, OUT until date) LANGUAGE sql
        AS $$ SELECT n, 'infinity'::date $$;
    CREATE FUNCTION listing(n int) RETURNS TABLE (id int, name text) LANGUAGE sql
        AS $$ SELECT -x, 'row ' || x FROM generate_series(1, n) x $$;
    CREATE PROCEDURE close_day(OUT code int, note text) LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO days VALUES (note); COMMIT; RAISE NOTICE 'closed' USING HINT = 'go home'; code := -3;
    END $$;
    CREATE PROCEDURE old_style(n int, INOUT code int) LANGUAGE plpgsql AS 'BEGIN code := n; END';
    CREATE PROCEDURE plain() LANGUAGE plpgsql AS 'BEGIN END';
    CREATE PROCEDURE broken() LANGUAGE plpgsql AS 'BEGIN PERFORM 1 / 0; END';
    CREATE PROCEDURE stubborn() LANGUAGE plpgsql AS $$ BEGIN
        RAISE NOTICE 'begun';
        LOOP BEGIN PERFORM pg_sleep(600); EXCEPTION WHEN query_canceled THEN NULL; END; END LOOP;
    END $$;
"""


@pytest.fixture(scope="module")
def server():
    with Postgres(durable=False) as server:
        query(server, ROUTINES)
        yield server


@pytest.fixture(autouse=True)
def listed(server, configure):
    configure(
        SCHEDULER_DATABASES=f"sales={server.url()},down=postgres://robot:Pa55word@127.0.0.1:{free_port()}/x,"
        f"broken=postgres://robot:Pa55%zz@127.0.0.1:{server.port}/x"
    )


def query(server, statement):
    with psycopg.connect(server.url(), autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def sleepers(server):
    return query(server, "SELECT application_name FROM pg_stat_activity WHERE wait_event = 'PgSleep'")


@pytest.mark.parametrize(
    ("name", "arg", "result"),
    [
        ("add", [1, 2], 3),
        ("PUBLIC.Add", [1], 11),
        ("total", [1.5, 2, 0.5], 4),
        ('"Sales%"."Echo"', ["'); DROP TABLE days; -- %s $1"], "'); DROP TABLE days; -- %s $1"),
        ('"Sales%"."Echo"', ["-"], "nothing"),
        ("is_even", [3], False),
        ("nothing", [], None),
        ("pair", [-4], -4),
        ("old_style", [7], 7),
        ("plain", [], None),
    ],
)
def test_results(name, arg, result):
    returned = call("StoredProcedure", database="sales", name=name, arg=arg, null="-")
    assert (returned, type(returned)) == (result, type(result))


def test_a_procedure_may_commit_and_its_notices_are_output(server, capsys):
    assert call("StoredProcedure", database="sales", name="close_day", arg="Monday") == -3
    assert capsys.readouterr().out == "NOTICE: closed\nHINT: go home\n"
    assert query(server, "SELECT note FROM days") == [("Monday",)]


def test_rows_are_output_and_never_a_result(capsys):
    assert call("StoredProcedure", database="sales", name="listing", arg=1000) is None
    lines = capsys.readouterr().out.splitlines()
    assert (lines[:2], lines[-2:]) == (["id\tname", "-1\trow 1"], ["-1000\trow 1000", "(1,000 rows)"])
    call("StoredProcedure", database="sales", name="listing", arg=0)
    assert capsys.readouterr().out == "(0 rows)\n"


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"name": "missing"}, "There is no function or procedure missing."),
        ({"name": "add"}, "does not take 0 arguments. There is: add(integer,integer)"),
        ({"name": "add", "arg": "one"}, "invalid input syntax for type integer"),
        ({"name": "broken"}, "broken failed (SQLSTATE 22012): division by zero"),
        ({"database": "down"}, "Connection refused"),
        ({"database": "broken"}, "malformed"),
    ],
)
def test_failures_name_their_cause_and_no_password(params, words):
    message = failure("StoredProcedure", **{"database": "sales", "name": "plain", **params})
    assert words in message and "Pa55" not in message


def test_only_a_name_in_a_listed_database_is_taken():
    assert "params.name" in refusal("StoredProcedure", database="sales", name="add(1); DROP TABLE days")
    assert "params.database" in refusal("StoredProcedure", database="default", name="add")


def test_an_earlier_attempts_statement_is_ended_first_and_no_one_elses(server, db, configure):
    run = api.Run(job_id=api.schedule("Work"))
    own, other_job = session_label(run), session_label(api.Run(job_id=run.job_id + 1))
    configure(SCHEDULER_URL="https://staging.example.com")
    other_installation = session_label(run)
    configure(SCHEDULER_URL="")
    left = [
        psycopg.connect(server.url(), application_name=name) for name in (own, other_job, other_installation)
    ]
    for connection in left:
        connection.pgconn.send_query(b"CALL stubborn()")
    wait_for(lambda: len(sleepers(server)) == 3)
    call("StoredProcedure", run, database="sales", name="plain")
    assert sorted(sleepers(server)) == sorted([(other_job,), (other_installation,)])
    query(server, "SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
    for connection in left:
        connection.close()


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_a_restart_in_mid_call_fails_with_the_cause(server, mode):
    with ThreadPoolExecutor() as thread:
        message = thread.submit(failure, "StoredProcedure", database="sales", name="stubborn")
        wait_for(lambda: sleepers(server))
        server.stop(mode)
        server.start()
        assert "The connection to the database sales was lost" in message.result()


def test_kill_timeout_and_the_nodes_death_end_the_statement(server, cluster):
    node = cluster.start_node()
    params = {"database": "sales", "name": "stubborn"}

    job = api.schedule("StoredProcedure", params)
    run = cluster.running_run(job)
    wait_for(
        Run.objects.filter(
            id=run.id, message__contains="CALL public.stubborn() (waiting: Timeout, PgSleep)"
        ).exists
    )
    wait_for(lambda: "NOTICE: begun" in read_output(run)[0])
    api.kill(job)
    assert [(run.reason, run.cpu) for run in cluster.ended_runs(job)] == [("killed", None)]
    wait_for(lambda: not sleepers(server))

    assert cluster.ended_runs(api.schedule("StoredProcedure", params, timeout=1))[0].reason == "timeout"
    wait_for(lambda: not sleepers(server))

    job = api.schedule("StoredProcedure", params)
    wait_for(lambda: sleepers(server))
    node.signal(signal.SIGKILL)
    wait_for(lambda: not sleepers(server))
    assert cluster.ended_runs(job)[0].reason == "lost"
