"""Stores, their commands and checks, calendars, resending and retention."""

from datetime import timedelta

import pytest

from jobs import api
from jobs.domain.errors import Forbidden, Invalid, NotFound, Refused, Stale
from jobs.models import AuditEntry, Calendar, Job, NextRun, Notification, Store, StoreCommand
from jobs.store import calendars, resending, retention, store_commands, stores
from jobs.store.planning import plan_queued
from tests.support.world import ROOT


def test_only_a_site_administrator_shapes_the_site(world):
    shop = world.shop
    for key in ("shop_admin", "site_viewer"):
        actor = world.actor(key)
        for action, *arguments in (
            (stores.create_store, "new"),
            (stores.rename_store, shop.id, "new"),
            (stores.delete_store, shop.id),
            (store_commands.add_command, shop.id, "SyncStock"),
            (store_commands.remove_command, shop.command),
            (store_commands.add_check, shop.id, "Never"),
            (store_commands.relabel_check, shop.check, "new"),
            (store_commands.remove_check, shop.check),
            (store_commands.arrange_check, shop.command, shop.check, False),
            (calendars.create_calendar, {"name": "new"}),
            (calendars.change_calendar, world.calendar, {"name": "new"}),
            (calendars.delete_calendar, world.calendar),
            (retention.keep_days, 30),
            (retention.remove_records, world.now),
        ):
            with pytest.raises(Forbidden):
                action(*arguments, actor)


def test_a_store_keeps_a_chosen_id_and_a_name_of_its_own(world):
    assert stores.create_store(" Garden ", ROOT, store_id=10101) == 10101
    assert stores.create_store("Next", ROOT) > 10101
    for name in ("garden", "", "a\0b", "x" * 255):
        with pytest.raises(Invalid, match="identifier"):
            stores.create_store(name, ROOT)
    stores.rename_store(10101, "Yard", ROOT, version=0)
    assert AuditEntry.objects.latest("id").changes == {"identifier": ("Garden", "Yard")}
    with pytest.raises(Stale):
        stores.rename_store(10101, "Lawn", ROOT, version=0)
    stores.delete_store(10101, ROOT)
    assert not Store.objects.filter(id=10101).exists()


def test_what_is_in_use_or_built_in_stays(world):
    shop = world.shop
    for action, *arguments in (
        (stores.delete_store, shop.id),
        (stores.delete_store, 0),
        (store_commands.remove_command, shop.command),
        (store_commands.remove_check, shop.check),
        (store_commands.remove_check, -1),
        (store_commands.arrange_check, shop.command, shop.check, False),
        (calendars.delete_calendar, world.calendar),
    ):
        with pytest.raises(Refused, match=r"in use|built in|still has"):
            action(*arguments, ROOT)
    assert StoreCommand.objects.get(id=shop.command).arrangements.exists()


def test_a_command_can_go_once_another_row_covers_its_jobs(world):
    api.change(world.shop.job, check=None)
    everywhere = store_commands.add_command(0, "Work", ROOT)
    store_commands.remove_command(world.shop.command, ROOT)
    with pytest.raises(Refused, match="outdoor"):
        store_commands.remove_command(everywhere, ROOT)


def test_adding_a_command_mends_the_jobs_that_lacked_it(world):
    job = Job.objects.create(command="SyncStock", store_id=world.shop.id)
    plan_queued()
    assert "not one of this store's commands" in NextRun.objects.get(job=job).fault
    store_commands.add_command(world.shop.id, "SyncStock", ROOT)
    assert NextRun.objects.get(job=job).fault is None


def test_unknown_and_mismatched_names_are_refused(world):
    with pytest.raises(Invalid, match="Did you mean SyncStock"):
        store_commands.add_command(world.shop.id, "SyncStok", ROOT)
    with pytest.raises(Invalid, match="Did you mean Never"):
        store_commands.add_check(world.shop.id, "Nevr", ROOT)
    with pytest.raises(Invalid, match="different stores"):
        store_commands.arrange_check(world.shop.command, world.other.check, True, ROOT)


def test_changing_a_calendar_moves_its_jobs(world):
    last = world.now.date() + timedelta(days=3)
    calendars.change_calendar(world.calendar, {"dates": f"{world.now.date()} to {last}"}, ROOT, version=0)
    assert NextRun.objects.get(job_id=world.shop.job).start.date() == last + timedelta(days=1)
    with pytest.raises(Stale):
        calendars.change_calendar(world.calendar, {"dates": ""}, ROOT, version=0)


def test_each_bad_part_of_a_calendar_is_named(db):
    with pytest.raises(Invalid) as caught:
        calendars.create_calendar({"name": "x", "country": "XX", "dates": "soon", "windows": "daily"}, ROOT)
    assert set(caught.value.errors) == {"country", "dates", "windows"}
    assert not Calendar.objects.exists()


def test_a_notification_with_no_address_goes_to_the_one_added_since(world):
    rows = Notification.objects.filter(id=world.shop.notification)
    rows.update(destination="", state="no-address")
    with pytest.raises(NotFound):
        resending.resend(world.shop.notification, world.actor("other_admin"))
    with pytest.raises(Refused, match="still no address"):
        resending.resend(world.shop.notification, ROOT)
    api.change(world.shop.job, sender="a@example.com, b@example.com")
    resending.resend(world.shop.notification, world.actor("shop_admin"))
    waiting = Notification.objects.filter(state="pending").values_list("destination", flat=True)
    assert sorted(waiting) == ["a@example.com", "b@example.com"]


def test_keeping_n_days_is_always_one_job(world):
    job_id = retention.keep_days(30, ROOT)
    api.pause(job_id)
    assert retention.keep_days("90", ROOT) == job_id
    job = Job.objects.get(command="CleanJob")
    assert (job.query, job.status, job.cron) == ("days=90", "A", "0 3 * * *")
    retention.keep_days(None, ROOT)
    assert Job.objects.get(id=job_id).status == "D"


def test_a_store_administrator_removes_only_that_stores_records(world):
    actor = world.actor("shop_admin")
    job_id = retention.remove_records(timedelta(days=-1), actor, store_id=world.shop.id)
    assert f"storeId={world.shop.id}" in Job.objects.get(id=job_id).query
    with pytest.raises(Forbidden):
        retention.remove_records(world.now, actor, store_id=world.other.id)
    with pytest.raises(Invalid, match="no job"):
        retention.remove_records(world.now, actor, store_id=world.shop.id, job_id=world.other.job)
    with pytest.raises(Invalid, match="future"):
        retention.remove_records(timedelta(days=1), ROOT)
