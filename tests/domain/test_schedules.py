"""Due times, against an oracle that looks at the clock once a minute and shares no code with them."""

import random
from datetime import UTC, date, datetime, timedelta
from functools import cache
from itertools import islice, pairwise, takewhile
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.domain.calendars import parse_exclusions
from jobs.domain.cron import cron_in_words, five_fields
from jobs.domain.errors import BadSchedule
from jobs.domain.schedules import EARLIEST, TICK, Schedule
from jobs.domain.spellings import duration_in_words, parse_seconds, readable
from jobs.domain.zones import find_zone

pytestmark = pytest.mark.sqlite

MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)
# Each zone with a year in which its clocks do something worth testing.
ZONES = {
    "America/New_York": 2027,
    "Europe/Helsinki": 2027,
    "Europe/Dublin": 2027,
    "Australia/Lord_Howe": 2027,  # By half an hour.
    "Pacific/Apia": 2011,  # Skips 30 December.
    "Pacific/Chatham": 2027,  # At a quarter to the hour.
    "America/Havana": 2027,  # At midnight.
    "America/Santiago": 2027,
    "America/St_Johns": 2010,  # Back into the day before.
    "Antarctica/Troll": 2027,  # By two hours.
    "Africa/Casablanca": 2024,
    "Asia/Pyongyang": 2018,
}
MINUTES = {"*/20": {0, 20, 40}, "0": {0}, "30": {30}, "15,45": {15, 45}, "59": {59}, "0-1": {0, 1}}
HOURS = {"*": set(range(24)), "*/2": set(range(0, 24, 2)), "0-23": set(range(24)), "0-3": {0, 1, 2, 3}}
HOURS |= {str(hour): {hour} for hour in (0, 1, 2, 3, 23)}
WEEKDAYS = {"*": set(range(7)), "fri-sun": {4, 5, 6}, "0,5": {4, 6}}


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@cache
def clocks_around_changes(name):
    """For each change of the year, (instant, wall clock) for every minute of the three days around it."""
    zone, days = ZoneInfo(name), [datetime(ZONES[name], 1, 1, tzinfo=UTC) + n * DAY for n in range(366)]
    changes = [
        a for a, b in pairwise(days) if a.astimezone(zone).utcoffset() != b.astimezone(zone).utcoffset()
    ]
    assert changes
    spans = [[day - DAY + n * MINUTE for n in range(3 * 1440)] for day in changes]
    return [[(each, each.astimezone(zone).replace(tzinfo=None)) for each in span] for span in spans]


def oracle(clocks, minute, hour, weekday):
    def matches(wall):
        return (
            wall.minute in MINUTES[minute]
            and wall.hour in HOURS[hour]
            and wall.weekday() in WEEKDAYS[weekday]
        )

    furthest = clocks[0][1]
    for instant, wall in clocks[1:]:
        fires = matches(wall) and (wall > furthest or "*" in minute + hour)
        if wall - furthest > MINUTE and len(HOURS[hour]) < 24:
            fires = fires or any(
                matches(furthest + n * MINUTE) for n in range(1, (wall - furthest) // MINUTE)
            )
        furthest = max(furthest, wall)
        if fires:
            yield instant


def assert_agrees(schedule, clocks, expected, chance):
    begin, end = clocks[0][0], clocks[-1][0]
    assert list(takewhile(lambda due: due <= end, schedule.times_after(begin))) == expected, schedule
    changed = next(b[0] for a, b in pairwise(clocks) if b[1] - a[1] != MINUTE)
    for _ in range(6):
        after = changed + timedelta(seconds=chance.uniform(-7500, 7500))
        until = after + (end - after) * chance.random() ** 3
        if later := [due for due in expected if due > after]:
            assert schedule.next_after(after.astimezone(schedule.zone)) == later[0], (schedule, after)
        between = [due for due in later if due <= until]
        assert schedule.count_between(after, until) == len(between)
        assert schedule.latest_between(after, until) == max(between, default=None)


@pytest.mark.parametrize("name", ZONES)
def test_cron_lines_skip_and_double_no_time_except_by_the_rule(name):
    chance = random.Random(name)
    for clocks in clocks_around_changes(name):
        for hour in [*HOURS] * 2:
            minute, weekday = chance.choice([*MINUTES]), chance.choice([*WEEKDAYS])
            schedule = Schedule(EARLIEST, ZoneInfo(name), cron=f"{minute} {hour} * * {weekday}")
            assert_agrees(schedule, clocks, list(oracle(clocks, minute, hour, weekday)), chance)


@pytest.mark.parametrize("name", ZONES)
def test_a_calendar_removes_exactly_the_times_that_it_excludes(name):
    chance = random.Random(name)
    for clocks in clocks_around_changes(name):
        for _ in range(6):
            opens, closes = (15 * quarter % 1440 for quarter in chance.sample(range(-4, 17), 2))
            day = chance.choice([clocks[0][1].date(), clocks[2500][1].date(), date(2000, 1, 1)])
            window = f"daily {opens // 60}:{opens % 60:02}-{closes // 60}:{closes % 60:02}"
            allowed = {
                instant
                for instant, wall in clocks
                if wall.date() != day
                and (wall.hour * 60 + wall.minute - opens) % 1440 >= (closes - opens) % 1440
            }
            plain = Schedule(clocks[0][0], ZoneInfo(name), exclusions=parse_exclusions("", str(day), window))
            expected = [instant for instant, _ in clocks[13::13] if instant in allowed]
            assert_agrees(plain._replace(interval=13 * 60), clocks, expected, chance)
            expected = [instant for instant in oracle(clocks, "15,45", "*/2", "*") if instant in allowed]
            if len(expected) > 1:  # Or the calendar leaves none but a skipped day's.
                assert_agrees(plain._replace(cron="15,45 */2 * * *"), clocks, expected, chance)


@pytest.mark.parametrize(
    ("line", "zone", "after", "expected"),
    [
        ("30 2 * * *", "America/New_York", "2027-03-13", ["03-13 07:30", "03-14 07:00", "03-15 06:30"]),
        ("30 * * * *", "Europe/Helsinki", "2027-10-31", ["10-31 00:30", "10-31 01:30", "10-31 02:30"]),
        ("0 6 * * *", "Europe/Berlin", "2027-10-30", ["10-30 04:00", "10-31 05:00"]),
        ("0 5 1-7 * 0", "UTC", "2027-03-01", [f"03-{day:02} 05:00" for day in (*range(1, 8), 14, 21, 28)]),
        ("30 * * * *", "America/New_York", "2027-03-14 06:00", ["03-14 06:30", "03-14 07:30"]),
    ],
)
def test_known_hard_cases(line, zone, after, expected):
    times = Schedule(EARLIEST, find_zone(zone), cron=line).times_after(utc(after))
    assert list(islice(times, len(expected))) == [utc(f"2027-{each}") for each in expected]


def test_two_kinds_of_day_are_said_with_or():
    assert " or on Sunday" in cron_in_words("0 5 1-7 * 0")
    for every_day in ("0 5 1-31 * MON", "0 5 15 * 0-6", "0 5 15 * 1-7"):
        assert cron_in_words(every_day) == "At 05:00 every day"


_FIELDS = "* 0 7 31 2 L LW 5L 1#5 */2 L/2 1-5 5-1 , - ? mon ² 1,L"


@given(st.lists(st.sampled_from(_FIELDS.split()), min_size=5, max_size=5))
def test_any_line_works_or_is_refused(fields):
    line = " ".join(fields)
    try:
        five_fields(line)
    except BadSchedule as error:
        assert repr(line) in str(error)
    else:
        assert cron_in_words(line)
        assert Schedule(utc("2027-01-01"), find_zone("UTC"), cron=line).first()


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: five_fields("0 0 31 2 *"), "never matches"),
        (lambda: five_fields("0 0 */31 2 mon#2"), "never matches"),
        (lambda: five_fields("61 * * * *"), "bad minute"),
        (lambda: five_fields("9" * 5000 + " * * * *"), "at most 254"),
        (lambda: find_zone("Berlin"), "Did you mean Europe/Berlin"),
        (lambda: find_zone("localtime"), "no time zone"),
        (lambda: find_zone("Europe"), "no time zone"),
        (lambda: parse_exclusions("", "", "weekdays, Sat-Sun"), "whole week"),
        (lambda: parse_exclusions("MON", "", ""), "No public holidays"),
        (lambda: parse_exclusions("", "2027-02-30", ""), "not a date"),
        (lambda: Schedule(utc("0001-01-01"), find_zone("UTC"), 60).validate(), "year 1;"),
    ],
)
def test_refusals_name_their_cause(attempt, message):
    with pytest.raises(BadSchedule, match=message):
        attempt()


@pytest.mark.parametrize(
    ("line", "calendar"),
    [
        ("0 9 * * sun", ("", "", "Sun")),
        ("0 9 25 12 *", ("US", "", "")),
        ("@daily", ("", "2020-01-01 to 2999-01-01", "")),
    ],
)
def test_a_calendar_that_excludes_every_time_is_refused(line, calendar):
    with pytest.raises(BadSchedule, match="excludes every time"):
        Schedule(
            utc("2027-01-01"), find_zone("UTC"), cron=line, exclusions=parse_exclusions(*calendar)
        ).first()


def test_a_start_in_the_year_9999_is_never_due():
    assert Schedule(utc("9999-12-31 23:00"), find_zone("Asia/Tokyo"), cron="@daily").first() is None


def test_a_one_off_is_put_off_by_its_calendar():
    schedule = Schedule(utc("2027-01-03 12:00"), find_zone("UTC"), exclusions=parse_exclusions("", "", "Sun"))
    assert list(schedule.times_after(schedule.start + TICK)) == [utc("2027-01-04")]


@given(st.integers(0, 2**31 - 1))
def test_a_duration_in_words_reads_back(seconds):
    assert parse_seconds(duration_in_words(seconds)) == seconds


@given(st.text(max_size=300), st.integers(0, 200))
def test_readable_text_keeps_to_its_limit(text, limit):
    assert len(readable(text * 3, limit)) <= limit
