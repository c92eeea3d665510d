"""Policies, retries, Run now, pauses and edits, on the real store."""

from datetime import timedelta

import pytest

from jobs import api
from jobs.domain.access import SCHEDULER
from jobs.models import AuditEntry, Job, NextRun
from jobs.store import calendars, control, recovery
from tests.rules.looking import due_hours, health, mail, next_hour, next_run, runs, status
from tests.support.stepping import SteppedNode

HOUR = timedelta(hours=1)


def hourly(**options):
    return api.schedule("Work", interval=HOUR, **options)


class TestMissedTimes:
    @pytest.mark.parametrize(
        ("policy", "late", "ran", "dropped"),
        [("once", 300, [4], 3), ("all", 300, [1, 2, 3, 4], 0), ("skip", 300, [], 4), ("skip", 1, [4], 3)],
    )
    def test_after_downtime(self, node, policy, late, ran, dropped):
        job = hourly(policy=policy)
        node.run_due()
        node.pass_time(hours=4, seconds=late)
        node.run_due()
        assert (due_hours(job), health(job).dropped, next_hour(job)) == ([0, *ran], dropped, 5)

    @pytest.mark.parametrize(("policy", "ran"), [("once", [0]), ("all", [0, 1, 2]), ("skip", [0])])
    def test_during_a_slow_run(self, node, policy, ran):
        job = hourly(policy=policy)
        node.start_due()
        node.pass_time(hours=2.5)
        assert node.start_due() == []
        node.end(job)
        node.run_due()
        assert (due_hours(job), health(job).dropped, next_hour(job)) == (ran, 3 - len(ran), 3)

    def test_downtime_that_began_in_mid_run_still_gets_its_run(self, node):
        job = hourly()
        node.start_due()
        node.pass_time(hours=3.5)
        recovery.declare_lost(node.row.id, "it died")
        recovery.settle_orphans()
        SteppedNode().run_due()
        assert (due_hours(job), health(job).dropped) == ([0, 3], 2)

    def test_skip_never_drops_a_one_off_or_a_retry(self, node):
        job = api.schedule("Work", policy="skip", start=-HOUR, retries=1, retry_delay=60)
        node.run_due("error")
        node.pass_time(days=1)
        assert node.run_due() == [job]

    def test_a_job_ends_after_its_last_time(self, node):
        job = hourly(start=-2.5 * HOUR, end=-HOUR, policy="all")
        node.run_due()
        assert (due_hours(job), status(job), next_run(job)) == ([0, 1], "C", None)

    def test_a_calendar_puts_off_waiting_runs_until_it_is_changed(self, node):
        calendar = calendars.create_calendar(
            {"name": "Closed", "dates": "2000-01-01 to 2900-01-01"}, SCHEDULER
        )
        job = api.schedule("Work", calendar="closed")
        assert node.run_due() == [] and next_run(job).start.year == 2900
        calendars.change_calendar(calendar, {"dates": ""}, SCHEDULER)
        assert node.run_due() == [job]


class TestRetries:
    def test_they_count_down_and_the_job_goes_on(self, node):
        job = hourly(retries=2, retry_delay=2400)
        for left in (1, 0):
            assert node.run_due("error") == [job]
            waiting, failed = next_run(job), runs(job)[-1]
            assert (waiting.state, waiting.attempts_left, waiting.retry_of) == ("IF", left, failed.id)
            assert waiting.start == failed.ended + timedelta(seconds=2400)
            node.pass_time(seconds=2400)
        node.start_due()
        assert next_run(job).state == runs(job)[-1].state == "RF"
        node.end(job, "error")
        assert (due_hours(job), next_hour(job), health(job).dropped) == ([0, 0, 0], 2, 1)
        assert (next_run(job).state, next_run(job).attempts_left) == ("I", 2)

    def test_lowering_the_retries_calls_off_a_waiting_one(self, node):
        once, hourly = (api.schedule("Work", retries=2, retry_delay=60, interval=each) for each in (0, 3600))
        node.run_due("error")

        for job in (once, hourly):
            api.change(job, retries=0)

        assert Job.objects.get(id=once).status == "C"
        [waiting] = NextRun.objects.all()
        assert (waiting.attempt, waiting.start) == (1, waiting.job.start + timedelta(hours=1))

    def test_a_killed_run_is_not_retried_even_if_it_failed_first(self, node):
        job = api.schedule("Work", retries=3)
        node.start_due()
        api.kill(job)
        node.end(job, "error")
        assert (status(job), next_run(job)) == ("C", None)

    def test_a_job_pauses_itself_after_final_failures_in_a_row(self, node):
        job = hourly(retries=1, pause_after=2)
        for reason, expected in [("error", "A"), (None, "A"), ("error", "A"), ("error", "P")]:
            node.run_due(reason)
            assert status(job) == expected
            node.pass_time(hours=1)
        assert node.run_due() == []
        [body] = mail("paused")
        assert "after 2 failures in a row" in body


class TestRunNow:
    def test_it_is_an_extra_run_past_the_check_and_the_next_time_stays(self, node):
        job = api.schedule("Work", cron="0 2 * * *", start=HOUR, check="Never", policy="skip")
        due = next_run(job).start
        api.run_now(job)
        api.run_now(job)
        assert node.run_due() == [job]
        assert (next_run(job).start, next_run(job).state) == (due, "W")

    def test_a_one_off_is_brought_forward_and_runs_again_once_ended(self, node):
        job = api.schedule("Work", start=HOUR)
        for _ in range(2):
            api.run_now(job)
            assert node.run_due() == [job] and status(job) == "C"
            assert abs(runs(job)[-1].started - runs(job)[-1].due) < HOUR / 2
            node.pass_time(hours=5)

    def test_an_ended_schedule_stays_over(self, node):
        job = hourly(start=-5 * HOUR, end=-HOUR, policy="all", check="Never")
        assert node.run_due() == [] and status(job) == "C"
        api.run_now(job)
        node.run_due()
        assert (len(runs(job)), status(job), next_run(job)) == (1, "C", None)

    def test_a_waiting_retry_goes_first_and_past_a_pause(self, node):
        job = hourly(retries=2, retry_delay=600, priority=1)
        node.run_due("error")
        urgent = api.schedule("Work", priority=10)
        api.pause(job)
        api.run_now(job)
        assert node.run_due("error") == [job, urgent]
        assert [(run.attempt, run.due) for run in runs(job)] == [(1, runs(job)[0].due), (2, runs(job)[0].due)]
        node.pass_time(minutes=11)
        assert node.run_due() == [], "the next retry is an ordinary one"

    def test_while_running_it_follows_that_run(self, node):
        job = api.schedule("Work")
        node.start_due()
        api.run_now(job)
        assert node.start_due() == []
        node.end(job)
        assert node.run_due() == [job] and status(job) == "C"

    @pytest.mark.parametrize("interval", [None, HOUR])
    def test_retry_has_the_failed_runs_due_time(self, node, interval):
        job = api.schedule("Work", start=-HOUR / 2, interval=interval)
        node.run_due("error")
        control.retry(runs(job)[0].id, SCHEDULER)
        node.run_due()
        failed, again = runs(job)
        assert again.due == failed.due
        with pytest.raises(api.Refused, match="did not fail"):
            control.retry(again.id, SCHEDULER)


class TestPauses:
    def test_times_during_one_are_void_not_missed(self, node):
        job, one_off = hourly(policy="all"), api.schedule("Work", start=HOUR, paused=True)
        node.start_due()
        api.pause(job)
        node.end(job)
        node.pass_time(hours=3.5)
        assert node.run_due() == []
        api.resume(job)
        api.resume(one_off)
        assert node.run_due() == [one_off]
        assert (next_hour(job), health(job).dropped) == (4, 0)

    def test_one_with_an_end_is_over_then_even_if_no_node_is_up(self, node):
        job = hourly(policy="all")
        api.pause(job, until=1.5 * HOUR)
        node.pass_time(hours=3.5)
        node.run_due()
        assert (status(job), due_hours(job)) == ("A", [2, 3])
        assert AuditEntry.objects.filter(job=job).latest("id").changes == {"status": ("P", "A")}


class TestEdits:
    @pytest.mark.parametrize("running", [False, True])
    def test_a_new_interval_repeats_no_time(self, node, running):
        job = hourly(policy="all")
        node.start_due()
        node.pass_time(minutes=40)
        if not running:
            node.end(job)
        api.change(job, interval=HOUR / 4)
        if running:
            node.end(job)
        assert node.run_due() == [] and next_hour(job) == 0.75

    def test_a_waiting_retry_keeps_its_place(self, node):
        job = hourly(retries=1, retry_delay=60)
        node.run_due("error")
        api.change(job, interval=2 * HOUR)
        node.pass_time(minutes=1)
        node.run_due()
        assert (due_hours(job), next_hour(job)) == ([0, 0], 2)

    def test_only_a_new_schedule_revives_an_ended_job(self, node):
        job = api.schedule("Work")
        node.run_due()
        api.change(job, title="Renamed")
        assert status(job) == "C"
        api.change(job, start=HOUR)
        assert (status(job), next_hour(job)) == ("A", 0)

    def test_a_deleted_job_finishes_its_run_and_keeps_its_history(self, node):
        job = hourly(retries=3)
        node.start_due()
        api.delete(job)
        node.end(job, "error")
        assert (status(job), next_run(job), [run.state for run in runs(job)]) == ("D", None, ["CF"])
