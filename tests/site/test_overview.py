from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from jobs import api
from jobs.models import BroadcastRun, Job, NextRun, Run, Site
from jobs.reports import activity, upcoming
from jobs.store.planning import plan_queued
from jobs.store.transactions import writing
from tests.support.world import MARKER


def test_it_says_what_is_broken_and_why(world, get):
    api.schedule("Work", title="Pinned", host="gone", start=timedelta(minutes=-2))
    api.schedule("Work", title="Crowded out", start=timedelta(minutes=-20))
    api.schedule("Work", title="Only just due", start=timedelta(minutes=-2))
    Job.objects.create(command="Work", title="By hand", cron="0 0 31 2 *")
    plan_queued()
    with writing():
        NextRun.objects.filter(job_id=world.site_job).update(node=world.node, alerted=True, started=world.now)
    BroadcastRun.objects.update(state="CF", reason="error", ended=world.now, error="disk full\nTraceback")

    kinds = get("site_viewer", "overview").context["kinds"]
    why = {kind["label"]: {str(job): each.why for job, each in kind["listed"]} for kind in kinds}
    assert why["Failing"]["outdoor job"] == "outdoor broke"
    assert why["Failing"][f"{MARKER} everywhere"] == "disk full"
    assert why["Late"].keys() == {"Pinned", "Crowded out"}
    assert "host name gone" in why["Late"]["Pinned"]
    assert list(why["Stuck"]) == [f"{MARKER} of the site"]
    assert list(why["Cannot be planned"]) == ["By hand"]


def test_a_store_counts_only_its_own(world, get):
    context = get("shop_viewer", "overview").context
    assert [kind["count"] for kind in context["kinds"]] == [1, 0, 0, 0]
    assert context["summary"] == "4 runs in the last 24 hours, 1 failed"
    assert (context["history"].runs, context["history"].bytes) == (4, None)


def test_a_run_after_a_gap_in_the_ids_is_counted(world):
    Site.objects.update(tallied_run=Run.objects.latest("id").id)
    before = activity.history_size(0).runs
    Run.objects.create(
        id=Run.objects.latest("id").id + 50_000,
        job_id=world.site_job,
        start=world.now,
        started=world.now,
        state="C",
    )
    assert activity.history_size(0).runs == before + 1


def test_runs_are_counted_once_whether_tallied_or_not(world):
    def total():
        return sum(period.runs for period in activity.runs_over_time(None, world.now, 42, 4))

    Site.objects.update(tallied_run=world.other.run)
    assert total() == 6
    Run.objects.create(job_id=world.site_job, state="R", start=world.now, started=world.now)
    assert total() == 7


@pytest.mark.parametrize(
    ("now", "begins", "ends"),
    [("03-27 09:00", "03-27 17:00", "03-28 04:00"), ("03-28 00:30", "03-28 00:30", "03-28 04:00")],
)
def test_tonight_is_on_the_viewers_clock(now, begins, ends):
    now, begins, ends = (datetime.fromisoformat(f"2027-{text}Z") for text in (now, begins, ends))
    assert [each.astimezone(UTC) for each in upcoming.tonight(now, ZoneInfo("Europe/Berlin"))] == [
        begins,
        ends,
    ]


def test_an_agenda_has_the_jobs_that_come_round_again(db):
    day = datetime(2090, 1, 1, tzinfo=UTC)
    for title, options in {
        "nightly": {"cron": "0 2 * * *", "start": day + timedelta(hours=3)},
        "twice a day": {"cron": "0 9,21 * * *"},
        "often": {"interval": 300},
        "mornings": {"cron": "0 9 * * *"},
        "once, before": {},
        "paused": {"cron": "0 22 * * *", "paused": True},
    }.items():
        api.schedule("Work", title=title, **{"start": day} | options)
    found = upcoming.agenda(None, *upcoming.tonight(day + timedelta(hours=8), UTC))
    assert [(visit.at.hour, visit.job.title) for visit in found.timed] == [
        (21, "twice a day"),
        (2, "nightly"),
    ]
    assert [visit.job.title for visit in found.frequent] == ["often"]
