from datetime import timedelta

from django.db import connection

from jobs import api
from jobs.models import AuditEntry, Job, Run, RunChunk
from jobs.store.keywords import KEYWORDS
from tests.rest.conftest import caller_for

EVERYTHING = {
    "name": "nightly",
    "title": "Nightly",
    "description": "Copies stock",
    "command": "SyncStock",
    "params": {"warehouse": "north & south", "full": "true"},
    "check": "Yes",
    "start": "2031-01-01T00:00:00.123456Z",
    "end": "2032-01-01T00:00:00Z",
    "cron": "0 2 * * *",
    "timezone": "Europe/Berlin",
    "policy": 2,
    "retries": 3,
    "retry_delay": 60,
    "backoff": True,
    "pause_after": 9,
    "timeout": 600,
    "priority": 8,
    "pool": "default",
    "host": "alpha",
    "group": "erp",
    "sender": "ops@example.com",
    "mail_output": True,
    "late_after": 30,
    "stuck_after": 900,
}


def test_a_job_reads_back_as_it_was_sent_and_sending_that_changes_nothing(world, call):
    after = {"command": "Work", "after": [world.site_job], "when": "failure", "paused": True}
    for sent in (EVERYTHING, after, {"command": "Work", "interval": 60, "every_node": True}):
        job = call.ok("POST /jobs", sent)
        assert job.items() >= sent.items()
        assert call.ok(f"PATCH /jobs/{job['id']}", {name: job[name] for name in KEYWORDS}) == job


def test_a_job_says_how_things_stand(world, call):
    job = call.ok("POST /jobs", {"command": "Work", "cron": "@daily", "start": "2031-01-01", "host": "beta"})
    assert (job["status"], job["member"]) == ("active", world.member("site_admin").id)
    assert job["next_run"]["start"] == job["next_times"][0] == "2031-01-01T00:00:00Z"
    assert "No live node has the host name beta" in job["why"]
    entry = AuditEntry.objects.get(job_id=job["id"])
    assert (entry.actor, entry.via) == ("site_admin", "api")


def test_a_failure_shows_on_the_job_the_monitor_and_the_overview(world, call):
    shop = world.shop
    last = call.ok(f"GET /jobs/{shop.job}")["last_run"]
    assert (last["id"], last["outcome"], last["error"]) == (shop.run, "failed", "outdoor broke")
    entries = call.ok(f"GET /monitor?store_id={shop.id}")["entries"]
    assert [entry["status"] for entry in entries] == ["SUSPECT", "SCHEDULED", "SCHEDULED"]
    assert call.ok(f"GET /overview?store_id={shop.id}")["failing"]["listed"][0]["why"] == "outdoor broke"


def test_a_preview_creates_nothing(call):
    count = Job.objects.count()
    preview = call.ok("POST /jobs/preview", {"command": "Work", "interval": "2h", "start": "2031-01-01"})
    assert (preview["schedule"], preview["next_times"][1]) == ("Every 2 hours", "2031-01-01T02:00:00Z")
    assert Job.objects.count() == count


def test_null_restores_a_default_and_an_old_version_is_refused(world, call):
    path = f"/jobs/{world.shop.job}"
    version = call.ok(f"GET {path}")["version"]
    job = call.ok(f"PATCH {path}", {"title": None, "version": version})
    assert (job["title"], job["interval"]) == (None, 3600)
    assert "Someone else" in call.refused(409, f"PATCH {path}", {"title": "x", "version": version})["detail"]


def test_each_bad_value_is_named(call):
    body = {"command": "Work", "retrys": 1, "priority": 99, "cron": "0 0 31 2 *", "params": [1]}
    errors = call.refused(422, "POST /jobs", body)["errors"]
    assert errors.keys() == body.keys() - {"command"}
    assert "Did you mean retries" in errors["retrys"]
    assert call.refused(422, "POST /jobs", {})["errors"].keys() == {"command"}
    assert call.refused(422, "PUT /pools/x", {"slot": 1})["errors"].keys() == {"slot", "slots"}


def test_a_batch_is_all_or_nothing(call):
    count, good = Job.objects.count(), {"command": "Work"}
    assert call.refused(422, "POST /jobs/batch", {"jobs": [good, good, {"command": "Wrok"}]})["index"] == 2
    assert len(call.ok("POST /jobs/batch", {"jobs": [good, good]})["ids"]) == 2
    assert Job.objects.count() == count + 2


def test_actions_show_in_the_job_and_the_lists(world, call):
    path = f"/jobs/{world.shop.job}"

    def listed(query):
        return [job["id"] for job in call.ok(f"GET /jobs?store_id={world.shop.id}&{query}")["items"]]

    call.ok(f"POST {path}/pause", {"until": "2040-01-01T00:00:00Z"})
    assert call.ok(f"GET {path}")["paused_until"] == "2040-01-01T00:00:00Z"
    assert listed("status=paused") == listed("search=DOOR+job") == listed("failing=true") == [world.shop.job]
    call.ok(f"POST {path}/resume")
    assert "is not running" in call.refused(409, f"POST {path}/kill")["detail"]
    call.ok(f"DELETE {path}")
    assert (listed("command=Work"), listed("status=deleted")) == ([world.shop.order_job], [world.shop.job])


def test_odd_rows_written_by_hand_are_listed(call):
    with connection.cursor() as cursor:
        cursor.execute(
            "INSERT INTO schconfig (sccpathinfo, storeent_id, member_id, scccron, sccsequence, sccactive) "
            "VALUES ('Gone', 404, 404, 'never', 7, 'X'), (' ', 0, -1000, NULL, 0, 'A')"
        )
    blank, odd = call.ok("GET /jobs?limit=2")["items"]
    assert (odd["store"], odd["schedule"], odd["status"]) == (
        404,
        "A schedule that cannot work",
        "not_configured",
    )
    assert call.ok(f"GET /jobs/{blank['id']}")["command"].strip() == ""


def every_item(call, path):
    page = call.ok(f"GET {path}")
    yield from page["items"]
    while page["next"]:
        page = call.ok(f"GET {path}&cursor={page['next']}")
        yield from page["items"]


def test_paging_gives_each_run_of_every_store_once_in_order(world, call):
    jobs = {0: world.site_job, world.shop.id: world.shop.job, world.other.id: world.other.job}
    Run.objects.bulk_create(
        Run(
            job_id=job_id,
            store_id=store_id,
            start=world.now,
            started=world.now - timedelta(seconds=number // 4 * (place + 1)) if number else None,
            state="C" if number % 3 else "CF",
            reason=None if number % 3 else "error",
        )
        for place, (store_id, job_id) in enumerate(jobs.items())
        for number in range(12)
    )
    since = world.now - timedelta(seconds=2)
    for query, runs in {
        "failed=false": Run.objects.all(),
        "failed=true": Run.objects.filter(state="CF"),
        f"job_id={world.shop.job}": Run.objects.filter(job_id=world.shop.job),
        f"store_id=0&since={since:%Y-%m-%dT%H:%M:%S.%fZ}": Run.objects.filter(store_id=0, started__gte=since),
    }.items():
        expected = sorted(
            runs, key=lambda run: (run.started or world.now - timedelta(1), run.id), reverse=True
        )
        assert [run["id"] for run in every_item(call, f"/runs?limit=3&{query}")] == [
            run.id for run in expected
        ]
        rising = sorted(runs, key=lambda run: (run.started or world.now + timedelta(1), run.id))
        found = every_item(call, f"/runs?limit=3&sort=started&{query}")
        assert [run["id"] for run in found] == [run.id for run in rising]


def test_lists_are_sorted_filtered_and_exported_as_in_the_console(world, call):
    shop, console = world.shop, world.client("site_admin")
    soon = api.schedule("Work", title="=1+1", store=shop.id, start=timedelta(minutes=-5))

    def ids(path):
        return [item["id"] for item in every_item(call, f"{path}&limit=1&store_id={shop.id}")]

    assert ids("/jobs?sort=-title") == [shop.order_job, shop.job, soon]
    assert ids("/jobs?sort=next")[:1] == ids("/jobs?late=true&pool=default") == [soon]
    assert (ids("/runs?search=outdoor&failed=true"), ids("/runs?succeeded=true")) == ([shop.run], [])
    assert "sort" in call.refused(422, "GET /jobs?sort=size")["errors"]
    for ours, theirs in {
        "/jobs.csv?sort=title": "/status/?sort=title",
        "/runs.csv?": "/status/runs/?",
    }.items():
        exported = call(f"GET {ours}&store_id={shop.id}").content
        assert exported == console.get(f"{theirs}&store={shop.id}&format=csv").getvalue()
        assert b"outdoor job" in exported
    assert len(call("GET /runs.csv").text.splitlines()) == 1 + Run.objects.count()


def test_a_stores_member_is_told_to_name_the_store(world):
    for path in ("/monitor", "/commands", "/overview"):
        assert "store_id" in caller_for(world, "shop_admin").refused(403, f"GET {path}")["detail"]


def test_a_list_takes_as_many_queries_for_many_jobs_as_for_few(call, django_assert_max_num_queries):
    api.schedule_many({"command": "Work", "cron": "@daily", "calendar": "Christmas"} for _ in range(40))
    with django_assert_max_num_queries(20):
        assert len(call.ok("GET /jobs")["items"]) > 40


def test_output_is_followed_by_position(world, call):
    RunChunk.objects.create(run_id=world.shop.run, position=0, until=4, text="one\n")
    path = f"/runs/{world.shop.run}"
    first = call.ok(f"GET {path}/output")
    RunChunk.objects.create(run_id=world.shop.run, position=4, until=8, text="two\n")
    assert (first["text"], call.ok(f"GET {path}/output?after={first['position']}")["text"]) == (
        "one\n",
        "two\n",
    )
    assert call.ok(f"GET {path}")["error"] == "outdoor broke"


def test_an_import_is_previewed_and_its_faults_are_placed(call):
    crontab = {"text": "0 2 * * * /bin/true\n@reboot /bin/true\n", "host": "alpha"}
    preview = call.ok("POST /imports", crontab | {"dry_run": True})
    assert (preview["ids"], len(preview["added"]), len(preview["left_out"])) == ([], 1, 1)
    (job_id,) = call.ok("POST /imports", crontab)["ids"]
    assert call.ok(f"GET /jobs/{job_id}")["status"] == "paused"
    bad = crontab | {"text": "0 2 * * * /bin/true\n0 99 * * * /bin/true\n"}
    assert [place[:6] for place in call.refused(422, "POST /imports", bad)["errors"]] == ["Line 2"]


def test_a_broadcast_that_no_node_can_take_says_why(call):
    sent = call.ok("POST /broadcasts", {"command": "Work", "host": "nowhere"})
    assert "host name nowhere" in sent["why"] and sent["nodes"] == []
