"""Orders, calendars, notifications, the audit trail and Remove Records."""

from datetime import timedelta

import pytest

from jobs import api
from jobs.models import AuditEntry, Calendar, Job, Notification, Run, ScheduledOrder
from tests.support.waiting import wait_for
from tests.support.world import World


def test_an_order_is_scheduled_found_and_cancelled(world, get, post):
    order = {"order_id": "42", "command": "Work", "interval": "7d", "params": "say=hi"}
    assert post("shop_viewer", "order_new", **order).status_code == 403
    assert set(post("shop_admin", "order_new", **order | {"interval": "x"}).context["form"].errors) == {
        "interval"
    }
    post("shop_admin", "order_new", **order)
    job = ScheduledOrder.objects.get(order_id=42).job
    assert (job.store_id, job.query, job.member) == (
        world.shop.id,
        "say=hi&orderId=42",
        world.member("shop_admin"),
    )
    assert "Every 7 days" in get("shop_viewer", "orders", q=42).text
    assert not get("other_admin", "orders", q=42).context["page"]

    assert post("other_admin", "cancel_order", order=42, store_id=world.shop.id).status_code == 404
    post("shop_admin", "cancel_order", order=42, store_id=world.shop.id)
    assert Job.objects.get(id=job.id).status == "D"


def test_a_calendar_is_made_changed_and_deleted(world, post):
    values = {"name": "US", "country": "us", "version": 0}
    assert post("shop_admin", "calendar_new", **values).status_code == 403
    assert "Independence Day" in post("site_admin", "calendar_new", **values).text
    made = Calendar.objects.get(name="US").id
    assert set(post("site_admin", "calendar", made, **values, dates="x").context["form"].errors) == {"dates"}
    post("site_admin", "calendar", made, **values, windows="Sun")
    stale = post("site_admin", "calendar", made, **values, windows="Mon-Tue").text
    assert "Someone else" in stale and "Mon-Tue" in stale
    assert "in use" in post("site_admin", "delete_calendar", world.calendar, version=0).text
    post("site_admin", "delete_calendar", made, version=1)
    assert not Calendar.objects.filter(id=made).exists()


def test_notifications_say_what_is_missing_and_can_be_resent(world, get, post, settings):
    settings.EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
    text = get("site_viewer", "notifications").text
    assert "no mail server" in text and "SCHEDULER_ALERT_TO" in text
    assert not get("site_viewer", "notifications", state="sent").context["batch"].rows
    assert "outdoor broke" in get("shop_viewer", "notification", world.shop.notification).text

    assert post("shop_viewer", "resend", world.shop.notification).status_code == 403
    assert post("other_admin", "resend", world.shop.notification).status_code == 404
    post("shop_admin", "resend", world.shop.notification)
    assert Notification.objects.get(id=world.shop.notification).state == "pending"


def test_the_audit_trail_is_in_words_whoever_wrote_it(world, get):
    api.change(world.shop.job, interval=90, policy="skip", calendar=None, member="shop_admin")
    Job.objects.filter(id=world.shop.job).update(status="P", backoff=True, end="2090-01-02T03:04:00Z")
    by_sql, by_python, _ = get("shop_viewer", "audit", job=world.shop.job).context["entries"]
    assert set(by_python[2]) == {
        ("Interval", "1 hour", "1 minute 30 seconds"),
        ("Policy", "Run only once", "Skip"),
        ("Calendar", "Christmas", ""),
        ("Associated user", "Site", "shop_admin"),
    }
    assert set(by_sql[2]) == {
        ("Status", "active", "paused"),
        ("Backoff", "no", "yes"),
        ("End", "", "Mon 2 Jan 2090, 03:04:00 UTC"),
    }


def test_audit_filters(world, get):
    def found(**filters):
        return [entry.action for entry in get("site_viewer", "audit", **filters).context["batch"].rows]

    AuditEntry.objects.filter(action="create calendar").update(at=world.now - timedelta(days=9))
    assert found(until=(world.now - timedelta(days=5)).date()) == ["create calendar"]
    assert found(q="CHRISTMAS") == ["create calendar"]
    assert set(found(via="python")) == {"create"}
    assert get("site_viewer", "audit", job="x").status_code == 400


def test_keeping_n_days_from_the_page(world, get, post):
    assert post("shop_viewer", "remove_records", days=30).status_code == 403
    assert "days" in post("shop_admin", "remove_records", days=0).context["keep"].errors
    assert post("shop_admin", "remove_records", days=30).context["keep"].initial == {"days": 30}
    assert Job.objects.get(command="CleanJob").query == f"days=30&storeId={world.shop.id}"
    assert get("shop_viewer", "overview").context["days_kept"] == 30


@pytest.mark.sqlite
def test_a_node_removes_the_records_of_that_store_alone(cluster):
    world = World()
    long_ago = dict.fromkeys(("start", "started", "ended"), world.now - timedelta(days=9))
    ours, theirs = (
        Run.objects.create(job_id=store.job, state="CF", **long_ago) for store in (world.shop, world.other)
    )
    world.client("shop_admin").post("/status/remove-records/", {"before": world.now - timedelta(days=1)})
    cluster.start_node()
    wait_for(AuditEntry.objects.filter(action="remove records").exists, what="the removal")
    assert list(Run.objects.filter(id__in=(ours.id, theirs.id))) == [theirs]
