"""Jobs that run after others, and exclusive groups."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from threading import Barrier

import pytest
from django.db import connection, transaction

from jobs import api
from jobs.models import Dependency
from jobs.store.watching import watch_once
from tests.rules.looking import health, mail, next_run, status
from tests.support.stepping import SteppedNode


def idle(**options):
    return api.schedule("Work", start=timedelta(days=1), interval=86400, **options)


def run(node, job, reason=None):
    """Run the job now, and return the jobs that then follow."""
    api.run_now(job)
    assert node.start_due() == [job]
    node.end(job, reason)
    return node.run_due()


class TestDependencies:
    def test_all_must_have_succeeded_since_the_last_run(self, node):
        first, second = idle(), idle(name="second")
        job = api.schedule("Work", after=[first, "second"])
        followers = [run(node, each) for each in (first, first, second, second, first)]
        assert followers == [[], [], [job], [], [job]]
        assert run(node, first) == run(node, second, "error") == []
        assert (status(job), next_run(job)) == ("A", None)

    def test_one_final_failure_is_enough_for_a_job_that_waits_for_failure(self, node):
        retried, other = idle(retries=1), idle()
        job = api.schedule("Work", after=[retried, other], when="failure")
        assert run(node, retried, "error") == [retried]
        assert run(node, other, "error") == [job]

    def test_a_success_does_not_count_as_a_failure_after_an_edit(self, node):
        first = idle()
        job = api.schedule("Work", after=[first, idle()])
        run(node, first)
        api.change(job, when="failure")
        assert node.run_due() == []

    @pytest.mark.parametrize("reason", [None, "error"])
    def test_a_success_during_the_jobs_own_run_is_not_lost(self, node, reason):
        first = api.schedule("Work")
        job = api.schedule("Work", after=[first], retries=1)
        node.end(*node.start_due())
        assert node.start_due() == [job]
        assert run(node, first) == []
        node.end(job, reason)
        assert node.run_due() == [job] * (2 if reason else 1)

    def test_a_pause_voids_what_upstream_jobs_do(self, node):
        first = idle()
        job = api.schedule("Work", after=[first], paused=True)
        assert run(node, first) == []
        api.resume(job)
        assert node.run_due() == [] and run(node, first) == [job]

    def test_a_one_off_that_was_quicker_than_the_program_still_counts(self, node):
        first = api.schedule("Work")
        node.run_due()
        for _ in range(2):
            job = api.schedule("Work", after=[first])
            api.schedule("Work", after=[first], when="failure")
            assert node.run_due() == [job]

    def test_a_deleted_upstream_job_is_reported_once(self, node):
        first, other = idle(), idle()
        job = api.schedule("Work", after=[first, other])
        api.delete(first)
        assert run(node, other) == run(node, job) == []
        [body] = mail("problem")
        assert f"after job {first}, which is deleted" in body
        api.change(job, after=[other])
        assert health(job).problem is None and run(node, other) == [job]

    def test_a_scheduled_job_can_become_a_follower_and_go_back(self, node):
        first, job = idle(), idle()
        api.change(job, interval=None, start=None, after=[first])
        assert next_run(job) is None and run(node, first) == [job]
        api.change(job, interval=3600, after=None)
        assert run(node, first) == [] and next_run(job)

    def test_no_job_can_follow_one_that_runs_on_every_node(self, node):
        sender, plain = idle(every_node=True), idle()
        with pytest.raises(api.Invalid, match="broadcast is sent"):
            api.schedule("Work", after=[plain, sender])
        follower = api.schedule("Work", after=[plain])
        with pytest.raises(api.Invalid, match=f"Job {follower} runs after this one"):
            api.change(plain, every_node=True)
        assert Dependency.objects.count() == 1

    def test_cycles_are_refused(self, node):
        chain = [api.schedule("Work")]
        for _ in range(3):
            chain.append(api.schedule("Work", after=chain[-1]))
        for upstream in (chain[0], chain[-1]):
            with pytest.raises(api.Invalid, match="cycle"):
                api.change(chain[0], after=[upstream])
        assert node.run_due() == chain

    @pytest.mark.postgres
    def test_of_two_edits_that_race_to_a_cycle_one_is_refused(self, transactional_db):
        pair, both_locked = api.schedule_many([{"command": "Work"}] * 2), Barrier(2)

        def follow(job, upstream):
            with closing(connection), transaction.atomic():
                api.change(job, title="Locked")
                both_locked.wait(30)
                api.change(job, after=[upstream])

        with ThreadPoolExecutor() as threads:
            edits = [threads.submit(follow, *each) for each in (pair, pair[::-1])]
        [refusal] = filter(None, (edit.exception() for edit in edits))
        assert isinstance(refusal, api.Refused) and "Try again" in str(refusal)
        assert Dependency.objects.count() == 1


class TestGroups:
    def test_one_runs_at_a_time_across_nodes_by_priority(self, node):
        other = SteppedNode("here-2")
        low, high, middle = (api.schedule("Work", group="g", priority=each) for each in (1, 9, 5))
        outside = api.schedule("Work", group="h", priority=1)
        assert node.start_due() == [high, outside] and other.start_due() == []
        node.end(high, "error")
        assert other.run_due() == [middle, low]

    def test_the_group_goes_on_if_the_next_in_line_is_deleted(self, node):
        first, second, third = (api.schedule("Work", group="g") for _ in range(3))
        node.start_due()
        node.end(first)
        api.delete(second)
        watch_once()
        assert node.run_due() == [third]
