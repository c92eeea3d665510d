import subprocess
import sys
from datetime import timedelta

import pytest
from django.contrib import admin
from django.forms import MultiWidget
from django.urls import reverse

from jobs import api
from jobs.models import (
    AuditEntry,
    Calendar,
    Dependency,
    Job,
    NextRun,
    Notification,
    Pool,
    Replan,
    Run,
    RunError,
    Store,
)
from jobs.reports import newest_first
from jobs.store.transactions import writing

WCS_TABLES = (
    "schconfig schactive schstatus scherrorlog schbrdcst schorders schcmd chkcmd chkarrang storeent member"
)


@pytest.fixture
def root(world):
    return world.client("root")


def url(model, page, *args):
    return reverse(f"admin:jobs_{model._meta.model_name}_{page}", args=args)


def opened(client, address):
    """What a browser would send back from the form, untouched."""
    data = {}
    for field in client.get(address).context["adminform"].form:
        if isinstance(field.field.widget, MultiWidget):
            for index, part in enumerate(field.field.widget.decompress(field.value())):
                data[f"{field.name}_{index}"] = part or ""
        elif field.value() is not None and field.value() is not False:
            data[field.name] = field.value()
    return data


def save(client, address, **changes):
    return client.post(address, opened(client, address) | changes)


def last_audit():
    return AuditEntry.objects.latest("id")


def start_running(world):
    with writing():
        run = Run.objects.create(job_id=world.site_job, state="R", start=world.now, started=world.now)
        NextRun.objects.filter(job_id=world.site_job).update(node=world.node, run=run, state="R")
    return run


def test_every_wcs_table_is_there_and_django_q_is_not():
    assert set(WCS_TABLES.split()) <= {model._meta.db_table for model in admin.site._registry}
    assert "django_q" not in {model._meta.app_label for model in admin.site._registry}


@pytest.mark.sqlite
def test_loading_the_admin_leaves_the_console_out(cluster):
    script = "import django, sys; django.setup(); print(*sys.modules)"
    loaded = subprocess.check_output(
        [sys.executable, "-c", script], env=cluster.environment(), text=True
    ).split()
    assert "jobs.admin.history" in loaded
    assert not {"jobs.console.site", "holidays", "apprise"} & set(loaded)


def test_a_new_job_is_validated_planned_and_audited(root):
    refused = save(root, url(Job, "add"), command="SyncStock", cron="61 * * * *")
    assert set(refused.context["adminform"].form.errors) == {"cron"}
    refused = save(root, url(Job, "add"), command="SyncStock")
    assert "warehouse is required" in refused.context["adminform"].form.errors["query"][0]

    assert save(root, url(Job, "add"), command="SyncStock", query="warehouse=x").status_code == 302
    job = Job.objects.get(command="SyncStock")
    assert NextRun.objects.filter(job=job).exists()
    assert (last_audit().actor, last_audit().via, last_audit().job_id) == ("root", "admin", job.id)


def test_saving_a_job_changes_only_what_was_typed(world, root):
    before = Job.objects.get(id=world.site_job)
    assert save(root, url(Job, "change", before.id), interval=60).status_code == 302
    assert Job.objects.get(id=before.id).start == before.start
    assert last_audit().changes == {"interval": (3600, 60)}


def test_the_line_ends_that_a_browser_sends_are_no_change(world, root):
    errors = RunError.objects.filter(run_id=world.shop.run)
    errors.update(text="one\ntwo\r\nthree\n")
    address, before = url(RunError, "change", errors.get().pk), last_audit()

    assert save(root, address, text="one\r\ntwo\r\nthree\r\n").status_code == 302
    assert (errors.get().text, last_audit()) == ("one\ntwo\r\nthree\n", before)
    save(root, address, text="one\r\nfour")
    assert errors.get().text == "one\nfour"


def test_every_status_can_be_set_and_is_audited_by_name(world, root):
    for status in "PANADA":
        assert save(root, url(Job, "change", world.site_job), status=status).status_code == 302
        assert (last_audit().actor, last_audit().new["status"]) == ("root", status)
        assert NextRun.objects.filter(job_id=world.site_job).exists() == (status in "AP")


def test_a_form_that_saves_over_a_newer_edit_is_refused_for_every_table(world, root):
    tried = 0
    for model, table in admin.site._registry.items():
        if model._meta.app_label == "jobs" and "change" in table.allows:
            row = model.objects.order_by("pk").last()
            model.objects.filter(pk=row.pk).update(**({"state": "C"} if hasattr(row, "clone_id") else {}))
            data = opened(root, address := url(model, "change", row.pk))
            assert root.post(address, data).status_code == 302, model
            data = opened(root, address)
            model.objects.filter(pk=row.pk).update(version=data["seen_version"] + 1)
            assert "Someone else changed" in root.post(address, data).text, model
            tried += 1
    assert tried >= len(WCS_TABLES.split())


def test_moving_a_next_run_acts_as_sql_does(world, root):
    row = NextRun.objects.get(job_id=world.shop.job)
    assert "must be a time" in save(root, url(NextRun, "change", row.id), start_0="1800-01-01").text
    assert save(root, url(NextRun, "change", row.id), start_0="2020-01-01").status_code == 302
    assert NextRun.objects.get(id=row.id).moved
    assert Replan.objects.filter(job_id=row.job_id).exists()
    assert (last_audit().actor, last_audit().action) == ("root", "change next run")


def test_running_rows_cannot_be_harmed(world, root):
    address = url(NextRun, "change", NextRun.objects.get(job_id=world.site_job).id)
    data = opened(root, address)
    run = start_running(world)
    assert 'name="_save"' not in root.get(address).text
    data["seen_version"] = NextRun.objects.get(run=run).version
    assert "is running" in root.post(address, data | {"priority": 9}).text
    for row in (run, NextRun.objects.get(run=run)):
        assert "is running" in root.post(url(type(row), "delete", row.pk), {"post": "yes"}, follow=True).text

    root.post(url(Job, "delete", world.site_job), {"post": "yes"})
    assert Job.objects.get(id=world.site_job).status == "D"
    assert NextRun.objects.get(job_id=world.site_job).run.state == "R"


def test_what_is_in_use_is_not_deleted_and_neither_is_the_rest_of_the_selection(world, root):
    spare = Calendar.objects.create(name="Spare")
    ticked = {"action": "delete_selected", "post": "yes", "_selected_action": [spare.id, world.calendar]}
    assert "is in use" in root.post(url(Calendar, "changelist"), ticked, follow=True).text
    assert Calendar.objects.count() == 2
    assert (
        "still has 2 jobs" in root.post(url(Store, "delete", world.shop.id), {"post": "y"}, follow=True).text
    )


def test_bad_values_are_named_on_their_field(world, root):
    for model, values, field in (
        (Calendar, {"name": "x", "windows": "daily"}, "windows"),
        (Pool, {"name": "two words"}, "name"),
        (Store, {"identifier": "OUTDOOR"}, "identifier"),
    ):
        assert set(save(root, url(model, "add"), **values).context["adminform"].form.errors) == {field}


def test_a_dependency_cannot_close_a_cycle(root):
    first = api.schedule("Work", start=timedelta(days=1))
    second = api.schedule("Work", start=timedelta(days=1))
    assert save(root, url(Dependency, "add"), job=second, upstream=first).status_code == 302
    assert "cycle" in save(root, url(Dependency, "add"), job=first, upstream=second).text


@pytest.mark.parametrize("query", ["", "?q={job}", "?store__id__exact=0", "?outcome=succeeded"])
def test_following_older_reaches_every_run_once(world, root, query):
    times = [world.now - timedelta(seconds=age) for age in range(150)]
    Run.objects.bulk_create(Run(job_id=world.site_job, state="C", start=t, started=t, ended=t) for t in times)
    seen, query = [], query.format(job=world.site_job) or "?"
    while query:
        page = root.get(url(Run, "changelist") + query).context["cl"]
        seen += [run.started for run in page.result_list if run.job_id == world.site_job]
        query = page.older_url
    assert sorted(seen, reverse=True) == times


def test_a_search_of_an_endless_table_goes_on_where_it_stopped(world, root, monkeypatch):
    monkeypatch.setattr(newest_first, "SEARCHED_AT_ONCE", 3)
    seen, query = [], "?q=create"
    while query:
        page = root.get(url(AuditEntry, "changelist") + query).context["cl"]
        seen, query = seen + page.result_list, page.older_url
    assert seen == list(AuditEntry.objects.filter(action__contains="create").order_by("-id"))


def test_rows_that_dangle_are_listed_and_open(root):
    job = Job.objects.create(command="Gone", store_id=404, member_id=404)
    run = Run.objects.create(job_id=404, state="C", start=job.start)
    for row in (job, run):
        assert row in root.get(url(type(row), "changelist")).context["cl"].result_list
        assert root.get(url(type(row), "change", row.id)).status_code == 200


def test_deleting_the_sites_notification_shows_its_destination_to_no_store(world, root):
    Notification.objects.filter(id=world.shop.notification).update(store_id=0, destination="ops@example.com")

    root.post(url(Notification, "delete", world.shop.notification), {"post": "yes"})

    entry = last_audit()
    assert (entry.old["destination"], entry.store_id, entry.job_id) == ("ops@example.com", 0, None)


def test_older_gets_past_a_pageful_of_runs_that_started_together(world, root):
    times = dict.fromkeys(("start", "started", "ended"), world.now)
    made = Run.objects.bulk_create(Run(job_id=world.site_job, state="C", **times) for _ in range(150))
    address = url(Run, "changelist")

    first = root.get(address, {"q": world.site_job}).context["cl"]
    second = root.get(address + first.older_url).context["cl"]

    assert ([*first.result_list, *second.result_list], second.older_url) == (made[::-1], None)
    assert root.get(address, {"q": world.site_job, "cursor": "nonsense"}).status_code == 302
