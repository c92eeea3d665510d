"""The pure rules, against a list of every due time."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.domain import turns
from jobs.domain.schedules import Schedule
from jobs.domain.states import Policy

pytestmark = pytest.mark.sqlite

START = datetime(2027, 3, 27, 23, tzinfo=UTC)  # Berlin's clocks change two hours later.
ZONE = ZoneInfo("Europe/Berlin")
schedules = st.integers(30, 4000).map(lambda interval: Schedule(START, ZONE, interval)) | st.sampled_from(
    [Schedule(START, ZONE, cron=line) for line in ("*/7 * * * *", "30 2 * * *", "@hourly")]
)
spans = st.sampled_from([0, 1, 59, 60, 61]).map(lambda seconds: timedelta(seconds=seconds)) | st.timedeltas(
    timedelta(0), timedelta(hours=1)
)


def times_before(schedule, end):
    due, found = schedule.first(), []
    while due < end:
        found.append(due)
        due = schedule.next_after(due)
    return found


@given(schedules, st.sampled_from(Policy), st.lists(st.tuples(spans, spans, st.booleans()), max_size=8))
def test_each_due_time_is_run_or_counted_as_dropped_and_none_drifts(schedule, policy, rounds):
    rules, now, ran, dropped = turns.Rules(schedule, policy), START, [], 0
    turn = turns.scheduled_turn(schedule, schedule.first())
    for downtime, duration, by_hand in rounds:
        if by_hand:
            extra = turns.manual_turn(rules, turn, now)
            assert turns.catch_up(rules, extra, now + downtime) == (extra, True, 0)
            now += duration
            assert turns.following_turn(rules, extra, now) == (turn, 0)
        now = max(now, turn.start) + downtime
        turn, runs, missed = turns.catch_up(rules, turn, now)
        assert turn.due <= now and (policy == Policy.ALL or turn.upcoming > now)
        assert runs == (policy != Policy.SKIP or now - turn.due <= timedelta(minutes=1))
        if runs:
            ran.append(turn.due)
            now += duration
        turn, passed = turns.following_turn(rules, turn, now)
        assert policy == Policy.ALL or turn.due > now
        dropped += missed + passed

    times = times_before(schedule, turn.due)
    assert ran == sorted(set(ran) & set(times))
    assert len(ran) + dropped == len(times)
    assert policy != Policy.ALL or not dropped


@given(st.integers(0, 30), st.integers(0, 200_000), st.booleans())
def test_retries_keep_the_due_time_and_back_off_up_to_a_day(retries, delay, backoff):
    rules = turns.Rules(Schedule(START, ZONE, 60), retries=retries, retry_delay=delay, backoff=backoff)
    turn, waits = turns.scheduled_turn(rules.schedule, START), []
    while retry := turns.retry_turn(rules, turn, 7, turn.start):
        waits.append((retry.start - turn.start).total_seconds())
        assert (retry.due, retry.attempt, retry.retry_of) == (START, turn.attempt + 1, 7)
        assert turns.catch_up(rules, retry, START + timedelta(days=999)) == (retry, True, 0)
        turn = retry

    doubling = [min(max(delay, 1) * 2**count, max(delay, 86400)) for count in range(retries)]
    assert waits == (doubling if backoff else [delay] * retries)


@given(schedules, schedules, spans, spans)
def test_an_edit_or_a_pause_leads_to_the_first_time_that_is_left(old, new, ran_until, waited):
    pending, now = old.next_after(START + ran_until), START + ran_until + waited

    edited = turns.pending_after_edit(new, pending, now, new_start=False, has_run_since_start=True)
    resumed = turns.pending_after_pause(old, pending, now)

    assert edited >= min(pending, now) and times_before(new, edited) == times_before(new, min(pending, now))
    assert resumed >= now and times_before(old, resumed) == times_before(old, max(pending, now))
