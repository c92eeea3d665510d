import csv
import io
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from jobs import api
from jobs.models import BroadcastRun, Job, NextRun, Node, Run, RunChunk
from jobs.reports.job_list import SORTS, find_jobs
from jobs.reports.paging import page_of, pages_of
from tests.console.pages import said
from tests.support.world import MARKER

LATER = timedelta(hours=2)


def listed(client, **query):
    return [str(row.job) for row in client.get("/status/", query).context["rows"]]


def act(client, action, *jobs, **more):
    return client.post("/jobs/act/", {"action": action, "job": jobs, **more}, follow=True)


def exported(client, address):
    text = client.get(address, {"format": "csv"}).getvalue().decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text)))


def test_jobs_are_searched_filtered_and_sorted(world):
    client = world.client("shop_viewer")
    api.schedule("Work", title="Alps", store=world.shop.id, start=timedelta(days=9))
    api.pause(world.shop.order_job)
    day = (world.now + timedelta(days=5)).date()

    assert listed(client, sort="title") == ["Alps", "outdoor job", "outdoor order"]
    assert listed(client, sort="next") == ["outdoor job", "Alps", "outdoor order"]
    assert listed(client, q="ALP") == listed(client, since=day) == ["Alps"]
    assert listed(client, state="failing") == listed(client, until=day) == ["outdoor job"]
    assert listed(client, state="paused", pool="default") == ["outdoor order"]
    assert listed(client, q=world.other.job, state="late") == listed(client, q=MARKER) == []


@pytest.mark.parametrize("query", ["sort=x", "since=soon", "until=9999-12-31", "cursor=x", "q=%00"])
def test_a_bad_filter_is_refused(admin, query):
    assert [admin.get(f"{tab}?{query}").status_code for tab in ("/status/", "/status/runs/")] == [400, 400]


def test_paging_visits_each_job_once_in_both_directions(world):
    ids = api.schedule_many({"command": "Work", "start": LATER * (n % 3), "paused": n % 2} for n in range(11))
    jobs = find_jobs(0, world.now).filter(id__in=ids)
    for order in [sign + field for field in SORTS.values() for sign in ("", "-")]:
        pages = list(pages_of(jobs, order, 3))
        assert sorted(job.id for page in pages for job in page) == ids
        assert [page_of(jobs, order, page.previous, 3).rows for page in pages[1:]] == [
            p.rows for p in pages[:-1]
        ]


def test_the_number_of_queries_does_not_grow(world, admin):
    def queries():
        with CaptureQueriesContext(connection) as found:
            for address in ("/status/", "/status/runs/", "/monitor/"):
                admin.get(address)
        return len(found)

    def add(count):
        for job_id in api.schedule_many(
            [{"command": "Work", "interval": 60, "calendar": "Christmas"}] * count
        ):
            Run.objects.create(job_id=job_id, state="CF", start=world.now, ended=world.now)

    add(1)
    few = queries()
    add(10)
    assert queries() == few


def test_a_job_says_why_no_node_takes_it(world, admin):
    job_id = api.schedule("Work", host="beta")
    for address in ("/status/", "/monitor/", f"/jobs/{job_id}/"):
        assert "No live node has the host name beta" in admin.get(address).text


def test_a_broadcast_counts_its_nodes(world, admin):
    world.add_node("alpha-2")
    BroadcastRun.objects.update(state="C")
    assert "1 of 2 nodes" in admin.get("/status/").text


def test_with_no_node_every_page_warns_and_runs_are_suspect(world, admin, take):
    run = take(world.site_job)
    Node.objects.update(heartbeat=world.now - timedelta(days=1))
    for address in ("/status/", "/monitor/", f"/jobs/{world.site_job}/", f"/runs/{run.id}/"):
        text = admin.get(address).text
        assert "No node is alive" in text
        assert "suspect<" in text.lower()


def test_odd_rows_crash_no_page(world, admin):
    Job.objects.filter(id=world.site_job).update(
        cron="0 0 31 2 *", timezone="Mars", calendar_id=77, member_id=5
    )
    orphan = Run.objects.create(id=-5, job_id=-404, state="CF", start=world.now, ended=world.now)
    pages = ["/status/", "/status/runs/", "/monitor/", f"/runs/{orphan.id}/"]
    for address in (*pages, f"/jobs/{world.site_job}/", f"/jobs/{world.site_job}/change/"):
        assert admin.get(address).status_code == 200
    assert "Job -404" in admin.get("/status/runs/").text


def test_exports_hold_one_store_and_no_formula(world):
    client = world.client("shop_viewer")
    api.schedule("Work", title="=1+1", store=world.shop.id)

    assert [job["title"] for job in exported(client, "/status/")] == ["'=1+1", "outdoor order", "outdoor job"]
    assert [(run["result"], run["error"]) for run in exported(client, "/status/runs/")] == [
        ("failed", "outdoor broke")
    ]


def test_runs_are_filtered(world, take):
    client = world.client("shop_viewer")
    running = take(world.shop.order_job, store_id=world.shop.id)

    def found(**query):
        return [row["run"].id for row in client.get("/status/runs/", query).context["rows"]]

    assert found() == found(sort="started")[::-1] == [running.id, world.shop.run]
    assert found(result="failed") == found(job=world.shop.job) == [world.shop.run]
    assert found(result="running") == found(q="order") == [running.id]
    assert found(job=world.other.job) == found(result="succeeded") == found(until="2001-01-01") == []


def test_ticked_jobs_are_paused_resumed_and_run(world):
    client, jobs = world.client("shop_admin"), (world.shop.job, world.shop.order_job)

    assert said(act(client, "pause", *jobs, until="2090-01-01T00:00")) == "2 jobs are paused."
    assert {(job.status, job.paused_until.year) for job in Job.objects.filter(id__in=jobs)} == {("P", 2090)}
    act(client, "resume", *jobs)
    assert not Job.objects.filter(status="P").exists()
    act(client, "run", jobs[0])
    assert list(NextRun.objects.filter(manual=True).values_list("job_id", flat=True)) == [jobs[0]]
    assert said(act(client, "run")) == "Tick a job first."
    assert said(act(client, "change", *jobs)) == "Tick just one job to change."


def test_one_refusal_does_not_stop_the_rest(world, admin):
    assert "is a broadcast" in said(act(admin, "pause", world.site_job, world.broadcast))
    assert Job.objects.get(id=world.site_job).status == "P"


def test_delete_asks_first_and_names_the_jobs(world):
    client = world.client("shop_admin")
    assert "<li>outdoor job" in act(client, "delete", world.shop.job).text
    assert "outdoor job" in listed(client)

    act(client, "delete", world.shop.job, confirmed="yes")
    assert listed(client) == ["outdoor order"]


@pytest.mark.parametrize("action", ["run", "pause", "resume", "delete", "change"])
@pytest.mark.parametrize(("role", "status"), [("other_admin", 404), ("shop_viewer", 403)])
def test_outsiders_and_viewers_cannot_act(world, role, status, action):
    response = act(world.client(role), action, world.shop.job, confirmed="yes")
    assert response.status_code == status
    assert "outdoor job" not in response.text
    assert Job.objects.get(id=world.shop.job).version == 0


def test_a_store_never_sees_the_site_job_that_follows_its_own(world, admin):
    api.schedule("Work", title=f"{MARKER} follower", after=[world.shop.job])
    assert f"{MARKER} follower" in admin.get(f"/jobs/{world.shop.job}/").text
    assert MARKER not in world.client("shop_admin").get(f"/jobs/{world.shop.job}/").text


def test_a_run_shows_its_output_as_text_and_can_be_retried(world):
    client, address = world.client("shop_admin"), f"/runs/{world.shop.run}/"
    RunChunk.objects.create(run_id=world.shop.run, position=0, until=3, text="<i>")
    RunChunk.objects.create(run_id=world.shop.run, position=3, until=7, text="more")

    assert "&lt;i&gt;more" in client.get(address).text
    assert client.get(address, {"after": 3}).json() == {"text": "more", "position": 7}
    assert world.client("other_admin").get(address, {"after": 0}).status_code == 404
    client.post(f"{address}retry/")
    assert NextRun.objects.get(job_id=world.shop.job).due == Run.objects.get(id=world.shop.run).start
