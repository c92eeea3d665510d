import re
from datetime import UTC, datetime, timedelta
from html import unescape

import pytest
from django.urls import reverse

from jobs import api
from jobs.console.job_form.repeats import repeat_values
from jobs.models import Dependency, Job
from jobs.store.keywords import KEYWORDS
from jobs.store.transactions import writing
from tests.console.pages import form_values, said
from tests.support.world import MARKER


def submit(client, address, **typed):
    values = form_values(client.get(address))
    return client.post(
        address, values | {name.replace("__", "."): value for name, value in typed.items()}, follow=True
    )


def row(job_id):
    return Job.objects.filter(id=job_id).values().get()


def test_only_the_command_and_its_parameters_are_needed(world, admin):
    response = submit(admin, "/jobs/new/", command="SyncStock", params__warehouse="a & b", params="extra=1")

    job = Job.objects.latest("id")
    assert (job.command, job.query, job.interval) == ("SyncStock", "warehouse=a+%26+b&extra=1", None)
    assert (job.member, job.sender) == (world.member("site_admin"), "site_admin@example.com")
    assert response.redirect_chain == [("/status/?store=0", 302)]
    assert said(response) == "SyncStock is scheduled."


def test_every_keyword_has_a_field(admin):
    assert KEYWORDS.keys() - admin.get("/jobs/new/").context["form"].fields.keys() == {"store"}


def test_a_bad_value_is_named_and_nothing_typed_is_lost(admin):
    count = Job.objects.count()
    response = submit(admin, "/jobs/new/", command="Work", title="<b>Kept</b>", timeout="soon", start="never")

    assert response.context["form"].errors.keys() == {"timeout", "start"}
    assert form_values(response)["title"] == "<b>Kept</b>"
    assert "<b>Kept" not in response.text
    assert Job.objects.count() == count


def test_a_missing_parameter_is_shown_on_its_field(admin):
    response = submit(admin, "/jobs/new/", command="SyncStock")
    assert response.context["form"].errors == {"params.warehouse": ["Parameter warehouse is required."]}


@pytest.mark.parametrize(
    ("typed", "line"),
    [
        ({"repeat": "daily", "time": "02:30"}, "30 2 * * *"),
        ({"repeat": "weekdays", "time": "18:00"}, "0 18 * * 1-5"),
        ({"repeat": "weekly", "time": "00:05", "weekday": "0"}, "5 0 * * 0"),
        ({"repeat": "monthly", "time": "06:00", "day": "15"}, "0 6 15 * *"),
        ({"repeat": "last_day", "time": "23:00"}, "0 23 L * *"),
    ],
)
def test_common_cron_lines_are_built_and_recognised(admin, typed, line):
    submit(admin, "/jobs/new/", command="Work", interval="60", **typed)

    assert Job.objects.values_list("cron", "interval").latest("id") == (line, None)
    assert typed.items() <= repeat_values({"cron": line}).items()


def test_the_start_is_read_in_the_viewers_zone(admin):
    admin.cookies["scheduler_browser_zone"] = "Asia/Tokyo"
    submit(admin, "/jobs/new/", command="Work", start="2040-03-01T09:00")
    assert Job.objects.latest("id").start == datetime(2040, 3, 1, tzinfo=UTC)


@pytest.mark.parametrize(("policy", "caused"), [("0", "1 run"), ("1", "4 runs"), ("2", "no run")])
def test_the_preview_counts_the_runs_of_a_past_start(world, admin, policy, caused):
    count, start = Job.objects.count(), f"{world.now - timedelta(hours=3.5):%Y-%m-%dT%H:%M:%S}"
    response = submit(
        admin, "/jobs/new/", command="Work", interval="1h", start=start, policy=policy, preview=""
    )

    preview = response.context["preview"]
    assert (preview.words, len(preview.times)) == ("Every hour", 5)
    assert f"4 due times since. That causes {caused} at once" in preview.at_once
    assert Job.objects.count() == count


@pytest.mark.parametrize(("line", "words"), [("0 5 1-7 * 0", " or on "), ("0 0 31 2 *", "never matches")])
def test_the_preview_words_a_cron_line(admin, line, words):
    assert words in submit(admin, "/jobs/new/", repeat="cron", cron=line, preview="").text


def test_the_preview_ends_a_question_with_its_own_mark(admin):
    response = submit(admin, "/jobs/new/", timezone="Berlin", preview="")
    assert response.context["preview"].problem.endswith("Did you mean Europe/Berlin?")


def test_a_disabled_command_says_how_to_enable_it(admin):
    assert "SCHEDULER_ALLOW_SHELL" in submit(admin, "/jobs/new/", command="Shell", preview="").text


def test_a_secret_is_chosen_by_name_and_any_other_is_refused(admin, configure):
    configure(SCHEDULER_SECRETS=f"SITE_KEY,STORE_KEY@{MARKER}")
    response = submit(admin, "/jobs/new/", command="UseSecret", params__key="DATABASE_URL")

    assert "params.key" in response.context["form"].errors
    assert "SITE_KEY" in response.text
    assert "STORE_KEY" not in response.text


def test_it_says_when_mail_cannot_arrive(admin, settings):
    assert "No one will hear" in submit(admin, "/jobs/new/", sender="", member="-1000", preview="").text
    settings.EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
    assert "No mail server" in admin.get("/jobs/new/").text


def test_a_store_administrator_gets_only_the_stores_commands_and_checks(world):
    client = world.client("shop_admin")
    fields = submit(client, "/jobs/new/", command="Work", preview="").context["form"].fields
    assert [name for name, _ in fields["command"].widget.choices] == ["", "Work"]
    assert dict(fields["check"].widget.choices)["Yes"] == "outdoor is open"

    assert "command" in submit(client, "/jobs/new/", command="SyncStock").context["form"].errors
    submit(client, "/jobs/new/", command="Work", host="alpha", member="-1000", store=world.other.id)
    job = Job.objects.latest("id")
    assert (job.store_id, job.host, job.member) == (world.shop.id, None, world.member("shop_admin"))


def test_change_leaves_alone_what_the_form_cannot_show(world, admin):
    job_id = api.schedule(
        "Work", "say=a%0D%0Ab&x=1&x=2&log=", cron="7 3 * * *", description="a\nb", timeout=90
    )
    Job.objects.filter(id=job_id).update(
        pool="gone", check_name="com.shop.WorkCmd", priority=99, member_id=4242
    )
    before = row(job_id)

    assert said(submit(admin, f"/jobs/{job_id}/change/")) == "Nothing was changed."
    submit(admin, f"/jobs/{job_id}/change/", title="Renamed")
    assert row(job_id) == before | {"title": "Renamed", "version": before["version"] + 1}


def test_a_stale_form_is_refused_and_then_saves_only_its_own_change(world, admin):
    address = f"/jobs/{world.site_job}/change/"
    opened = form_values(admin.get(address))
    submit(world.client("root"), address, interval="5m")

    refused = admin.post(address, opened | {"title": "Mine"})
    assert "Someone else changed this job" in refused.text
    assert row(world.site_job)["title"] != "Mine"

    admin.post(address, form_values(refused))
    assert Job.objects.values_list("title", "interval").get(id=world.site_job) == ("Mine", 300)


def test_a_job_moves_between_a_schedule_and_other_jobs(world, admin):
    job_id = api.schedule("Work", interval=60)
    submit(admin, f"/jobs/{job_id}/change/", repeat="after", after=[world.site_job], when="failure")
    assert (row(job_id)["interval"], row(job_id)["when"]) == (None, "failure")
    assert MARKER in admin.get(f"/jobs/{job_id}/").text

    cycle = submit(admin, f"/jobs/{world.site_job}/change/", repeat="after", after_ids=str(job_id))
    assert "cycle" in unescape(cycle.text)

    submit(admin, f"/jobs/{job_id}/change/", repeat="daily")
    assert (row(job_id)["cron"], row(job_id)["when"], Dependency.objects.count()) == ("0 2 * * *", None, 0)


def test_run_on_every_node_is_one_tick_both_ways(admin):
    submit(admin, "/jobs/new/", command="Work", params__say="hi", interval="1h", every_node="on")
    job = Job.objects.latest("id")
    assert job.command == "AddBroadcastJob"

    submit(admin, f"/jobs/{job.id}/change/", every_node="")
    assert (row(job.id)["command"], row(job.id)["query"]) == ("Work", "say=hi")


def test_duplicate_makes_a_second_job_in_the_same_store(world):
    submit(world.client("shop_admin"), f"/jobs/{world.shop.job}/duplicate/")

    copy, original = row(Job.objects.latest("id").id), row(world.shop.job)
    assert copy["title"] == "outdoor job (copy)"
    for name in ("store_id", "query", "interval", "check_name", "calendar_id"):
        assert copy[name] == original[name]


def test_new_broadcast(admin):
    submit(admin, "/broadcasts/new/", command="Work", params__say="hi")
    assert Job.objects.values_list("pool", "query").latest("id") == ("broadcast", "say=hi")


@pytest.mark.parametrize("interval", [None, 3600])
@pytest.mark.parametrize("has_hidden_upstream", [False, True])
def test_change_keeps_a_dependency_that_it_cannot_show(world, has_hidden_upstream, interval):
    job_id, client = world.shop.job, world.client("shop_admin")
    Job.objects.filter(id=job_id).update(when="success", interval=interval)
    if has_hidden_upstream:
        Dependency.objects.create(job_id=job_id, upstream_id=world.other.job)

    assert MARKER not in client.get(f"/jobs/{job_id}/change/").text
    assert said(submit(client, f"/jobs/{job_id}/change/", title="Renamed")) == "Renamed is changed."
    assert (row(job_id)["when"], Dependency.objects.count()) == ("success", has_hidden_upstream)


def test_ok_and_cancel_return_to_the_list_as_it_was(world, admin):
    listed = "/status/?state=active&sort=title"
    ticked = {"action": "change", "job": world.site_job, "next": listed}
    change = admin.post(reverse("console:job_action"), ticked, follow=True)
    new = admin.get(unescape(re.search(r'href="(/jobs/new/[^"]*)"', admin.get(listed).text)[1]))

    for form in (change, new):
        assert f'href="{listed}">Cancel' in unescape(form.text)
        assert admin.post(form.request["PATH_INFO"], form_values(form) | {"command": "Work"}).url == listed


@pytest.mark.parametrize("elsewhere", ["https://example.com/", "javascript:alert(1)"])
def test_the_form_never_leads_off_the_site(admin, elsewhere):
    form = admin.get("/jobs/new/", {"next": elsewhere})
    assert 'href="/status/?store=0">Cancel' in form.text
    typed = {"command": "Work", "next": elsewhere}
    assert admin.post("/jobs/new/", form_values(form) | typed).url == "/status/?store=0"


def test_a_job_of_an_unknown_store_can_be_changed(world, admin):
    with writing():
        Job.objects.filter(id=world.site_job).update(store_id=10001)
    address = reverse("console:job_change", args=[world.site_job]) + "?store=10001"

    response = submit(admin, address, title="Adopted")
    assert said(response) == "Adopted is changed."
    assert [each.job.title for each in response.context["rows"]] == ["Adopted"]
    assert admin.get("/status/?store=10002").status_code == 404
    assert world.client("shop_admin").get("/status/?store=10001").status_code == 404
