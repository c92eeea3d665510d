"""Hand-written SQL, from a client that knows nothing of Django."""

import sqlite3
from datetime import UTC, datetime, timedelta

import psycopg
import pytest
from django.apps import apps
from django.db import connection

from jobs import api
from jobs.domain.access import SCHEDULER
from jobs.domain.errors import Stale
from jobs.models import AuditEntry, Job, NextRun, Pool, Run, RunError
from jobs.models.base import Table
from jobs.store.defining import change_job
from jobs.store.transactions import writing
from tests.rules.looking import due_hours, health, mail, next_hour, next_run, runs, status
from tests.rules.wcs import job_row, run_row

FAR = "'2400-01-01 00:00:00'"
REFUSED = (sqlite3.IntegrityError, psycopg.Error)


def newest():
    return Job.objects.latest("id").id


class TestTwoInserts:
    def test_in_each_timing_there_is_one_schedule_and_one_run(self, sql, node):
        for interval in ("NULL", 3600):
            for between in (lambda: None, node.start_due, node.run_due):
                sql(job_row(SCCINTERVAL=interval))
                job = newest()
                between()
                sql(run_row())
                node.start_due()
                if job in node.running:
                    node.end(job)
                assert node.run_due() == [] and [run.state for run in runs(job)] == ["C"]
                assert (
                    next_hour(job) == 1 if interval == 3600 else (status(job), next_run(job)) == ("C", None)
                )

    def test_the_second_replaces_the_plan_of_a_job_that_never_started(self, sql, node):
        for key in ("NULL", -7, "(SELECT MAX(SCSINSTREFNUM) FROM SCHACTIVE)"):
            sql(job_row(SCCSTART=FAR, SCCINTERVAL=3600))
            assert node.run_due() == []
            sql(run_row(SCSINSTREFNUM=key, SCSPRIORITY=9))
            assert node.run_due("error") == [newest()], "the job's attempts win over SCSATTLEFT"
            assert (next_hour(newest()), next_run(newest()).priority) == (0, 5)

    def test_a_job_that_the_product_made_in_between_keeps_its_time(self, sql, node):
        sql(job_row())
        by_hand, ours = newest(), api.schedule("Work", start=timedelta(days=30))
        sql(run_row())
        assert node.run_due() == [by_hand] and next_hour(ours) == 0

    def test_padded_and_lower_case_values_do_not_matter(self, sql, node):
        padded = {"SCCHOST": "'HERE  '", "SCCPATHINFO": "' Work  '", "SCCQUERY": "'say=hi  '"}
        padded |= {"SCCAPPTYPE": "'Default  '", "SCCACTIVE": "'i '", "INTERFACENAME": "'a.WorkCmd  '"}
        sql(job_row(**padded, SCCCRON="'  '", SCCTIMEZONE="' UTC '", SCCGROUP="' '"))
        sql(run_row(SCSSTATE="'W '", SCSPRIORITY=0))
        [job] = node.start_due()
        row, facts = node.running[job]
        assert (row.priority, facts.command, facts.query, facts.real_check) == (5, "Work", "say=hi", None)


def test_hand_picked_keys_break_no_later_insert_and_inherit_nothing(sql, node):
    tables = {
        "schconfig": ("sccjobrefnum", "sccpathinfo", "'Work'"),
        "schstatus": ("scsinstrefnum", "scsjobnbr, scsprefstart, scsstate", "77, CURRENT_TIMESTAMP, 'C'"),
        "schbrdcst": ("id", "jobrefnum, cloneid", "77, 'clone {}'"),
        "schcmd": ("schcmd_id", "pathinfo", "'Work'"),
        "chkcmd": ("chkcmd_id", "interfacename", "'Yes'"),
        "chkarrang": ("id", "chkcmd_id, schcmd_id", "-1, {}"),
        "storeent": ("storeent_id", "identifier", "'shop {}'"),
        "member": ("member_id", "email", "'a@example.com'"),
    }
    for table, (key, columns, values) in tables.items():
        [(before,)] = sql(f"SELECT count(*) FROM {table}")
        one_more = f"(SELECT MAX({key})+1 FROM {table})"
        keys = [one_more, "NULL", -5, one_more, "NULL", f"{one_more} + 50000", "NULL", one_more, "NULL"]
        for number, value in enumerate(keys):
            sql(f"INSERT INTO {table} ({key}, {columns}) VALUES ({value}, {values.format(number)})")
        assert sql(f"SELECT count(*) FROM {table}") == [(before + len(keys),)]
    last = api.schedule("Work")
    assert len(node.run_due("error")) == 10

    sql(f"DELETE FROM schconfig WHERE sccjobrefnum = {last}")
    sql(job_row(SCCJOBREFNUM=last))
    assert (runs(last), health(last).failures, mail("failure", last)) == ([], 0, [])
    assert node.run_due() == [last]


def test_every_update_of_every_table_raises_optcounter(sql, world):
    tables = [model for model in apps.get_app_config("jobs").get_models() if issubclass(model, Table)]
    filled = [model for model in tables if model.objects.exists()]
    assert len(filled) > 15
    for model in filled:
        versions = model.objects.order_by("pk").values_list("version", flat=True)
        for value in ("optcounter", "NULL", "optcounter + 1"):
            before = list(versions.all())
            sql(f"UPDATE {model._meta.db_table} SET optcounter = {value}")
            assert all(new > old for new, old in zip(versions.all(), before, strict=True)), model


class TestWaitingRows:
    def test_moving_one_runs_it_now_and_shifts_no_later_time(self, sql, node):
        job, one_off = api.schedule("Work", interval=3600), api.schedule("Work", start=timedelta(days=1))
        node.run_due()
        node.pass_time(minutes=10)
        sql("UPDATE schactive SET scsprefstart = CURRENT_TIMESTAMP")
        assert sorted(node.run_due()) == [job, one_off]
        assert (next_hour(job), status(one_off)) == (1, "C")

    def test_its_priority_orders_that_one_run_and_the_rest_comes_from_the_job(self, sql, node):
        usual, job = api.schedule("Work"), api.schedule("Work", interval=3600, priority=2)
        sql(f"UPDATE schactive SET scspriority = 8, scsstate = 'R', scsattleft = 9 WHERE scsjobnbr = {job}")
        api.change(job, title="Planned again")
        assert node.run_due("error") == [job, usual] and next_run(job).priority == 2

    def test_each_status(self, sql, node):
        for letter in "AICNDP":
            sql(job_row(SCCACTIVE=f"'{letter}'", SCCTITLE=f"'{letter}'"))
        assert [Job.objects.get(id=job).title for job in node.run_due()] == ["A", "I"]
        sql("UPDATE schconfig SET sccactive = 'A' WHERE scctitle IN ('A', 'N', 'P')")
        assert sorted(Job.objects.get(id=job).title for job in node.run_due()) == ["A", "N", "P"]


class TestInMidRun:
    def test_deleting_or_resetting_its_rows_starts_no_second_run(self, sql, node):
        job = api.schedule("Work")
        node.start_due()
        for statement in (
            "DELETE FROM schactive",
            "UPDATE schactive SET scsstate = 'I', scsactlstart = NULL, scsprefstart = CURRENT_TIMESTAMP",
            "DELETE FROM schstatus",
            run_row(),
        ):
            sql(statement)
            assert node.start_due() == [] and next_run(job).state == "R"
        node.end(job)
        assert node.run_due() == [] and [run.state for run in runs(job)] == ["C"]

    def test_a_new_interval_holds_and_a_form_opened_before_is_refused(self, sql, node):
        job = api.schedule("Work", interval=3600)
        opened = Job.objects.get().version
        node.start_due()
        sql("UPDATE schconfig SET sccinterval = 7200")
        node.end(job)
        assert (due_hours(job), next_hour(job)) == ([0], 2)
        assert AuditEntry.objects.get(via="sql").changes == {"interval": (3600, 7200)}
        with pytest.raises(Stale):
            change_job(job, {"title": "Late"}, SCHEDULER, version=opened)

    def test_the_end_of_a_run_does_not_undo_a_status(self, sql, node):
        jobs = {letter: api.schedule("Work", interval=60) for letter in "CNDP"}
        node.start_due()
        for letter, job in jobs.items():
            sql(f"UPDATE schconfig SET sccactive = '{letter}' WHERE sccjobrefnum = {job}")
            node.end(job)
        node.pass_time(hours=1)
        assert node.run_due() == [] and [status(job) for job in jobs.values()] == list(jobs)


class TestBadRows:
    def test_each_is_reported_once_on_its_job_and_delays_no_other(self, sql, node):
        faults = {
            "never matches": {"SCCCRON": "'0 0 31 2 *'"},
            "bad minute": {"SCCCRON": "'² * * * *'"},
            "no time zone": {"SCCTIMEZONE": "'../Mars'"},
            "cannot be negative": {"SCCINTERVAL": -5},
            "SCCSEQUENCE": {"SCCSEQUENCE": 7},
            "SCCACTIVE": {"SCCACTIVE": "'X'"},
            "no calendar": {"SCCCALENDAR": 404},
            "none is named": {"SCCWHEN": "'failure'"},
            "SCCWHEN": {"SCCWHEN": "'later'"},
        }
        for words, values in faults.items():
            sql(job_row(**values))
            good = api.schedule("Work")
            assert node.run_due() == [good] and words in health(good - 1).problem
        sql("UPDATE schconfig SET sccpriority = 3")
        assert node.run_due() == [] and len(mail("problem")) == len(faults)

        sql("UPDATE schconfig SET sccinterval = 60 WHERE sccinterval < 0")
        [mended] = node.run_due()
        assert health(mended).problem is None

    def test_extreme_numbers_stop_nothing(self, sql, node):
        for number in (2**31 - 1, -(2**31) + 1):
            columns = (
                "SCCRECDELAY",
                "SCCRECATT",
                "SCCPRIORITY",
                "SCCTIMEOUT",
                "SCCLATEAFTER",
                "SCCPAUSEAFTER",
            )
            sql(job_row(**dict.fromkeys(columns, number), SCCINTERVAL=abs(number), SCCSTART="'1900-01-02'"))
            assert node.run_due("error") == [newest()]

    def test_a_missing_store_member_or_store_command_fails_the_run_until_it_is_added(self, sql, node):
        sql(job_row(STOREENT_ID=5, MEMBER_ID=6, SCCINTERVAL=3600))
        for words, remedy in (
            ("no member 6", "INSERT INTO member (member_id) VALUES (6)"),
            ("no store 5", "INSERT INTO storeent (storeent_id) VALUES (5)"),
            ("SCHCMD", "INSERT INTO schcmd (storeent_id, pathinfo) VALUES (5, 'Work  ')"),
        ):
            node.run_due()
            assert words in runs(newest())[-1].error.text
            sql(remedy)
            node.pass_time(hours=1)
        node.run_due()
        assert runs(newest())[-1].state == "C"

    def test_what_could_not_be_read_or_would_never_end_is_refused(self, sql, node):
        first = api.schedule("Work")
        second = api.schedule("Work", after=[first])
        changes = [
            "sccstart = '2027-02-30'",
            "sccstart = 'infinity'",
            "sccstart = 17",
            "sccend = '9999-01-01'",
        ]
        changes += ["sccinterval = 'daily'", "sccinterval = 9999999999", "sccbackoff = 'often'"]
        changes += [f"sccapptype = '{'x' * 21}'", "sccjobrefnum = -sccjobrefnum"]
        statements = [f"UPDATE schconfig SET {change}" for change in changes] + [
            "UPDATE schactive SET scsprefstart = 'soon'",
            "UPDATE schpool SET slots = 'ten'",
            "UPDATE schsite SET paused_until = 'soon'",
            f"INSERT INTO schdependency (job_id, upstream_id) VALUES ({first}, {second})",
            "UPDATE schconfig SET sccquery = CAST(x'636166e920' AS TEXT)"
            if connection.vendor == "sqlite"
            else "TRUNCATE schactive",
        ]
        for statement in statements:
            with pytest.raises(REFUSED):
                sql(statement)
        sql("UPDATE schconfig SET scctitle = 'café \ufffd'")
        assert node.run_due() == [first, second] and Pool.objects.first().slots == 10


@pytest.mark.sqlite
def test_sqlite_takes_a_time_in_any_spelling_that_it_knows(sql, node):
    for spelling in ("2400-01-01T02:00:00Z", "2400-01-01 04:00:00+02:00", "2400-01-01  02:00 "):
        sql(job_row(SCCSTART=f"'{spelling}'"))
        sql(run_row(SCSPREFSTART=f"'{spelling}'"))
    assert node.run_due() == []
    starts = {*Job.objects.values_list("start", flat=True), *NextRun.objects.values_list("start", flat=True)}
    assert starts == {datetime(2400, 1, 1, 2, tzinfo=UTC)} and not Run.objects.exists()
    assert sql("SELECT DISTINCT sccstart FROM schconfig") == [("2400-01-01 02:00:00.000",)]


@pytest.mark.postgres
@pytest.mark.parametrize("option", ["", "RESTART IDENTITY"])
def test_truncating_history_spares_the_runs_that_are_going_on(sql, node, option):
    earlier = api.schedule("Work")
    node.run_due("error")
    job = api.schedule("Work", interval=3600)
    assert node.start_due() == [job]

    sql(f"TRUNCATE schstatus {option}")

    assert not runs(earlier) and not RunError.objects.exists()
    later = api.schedule_many([{"command": "Work"}] * 3)
    assert node.run_due() == later
    node.end(job, "error")
    assert [run.state for run in runs(job)] == ["CF"] and next_hour(job) == 1


def test_a_job_goes_on_even_if_its_runs_row_has_gone(node):
    job = api.schedule("Work", interval=3600)
    node.start_due()
    with writing():  # As with triggers switched off.
        Run.objects.all().delete()
    node.end(job, "error")
    assert next_hour(job) == 1
