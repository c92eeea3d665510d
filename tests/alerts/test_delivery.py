import json
from datetime import timedelta

import pytest
from django.utils import timezone

from jobs.alerts.delivery import deliver_due
from jobs.alerts.trying import try_destinations
from jobs.domain.destinations import destination_label
from jobs.domain.errors import Refused
from jobs.models import Notification, Site
from jobs.store import deliveries
from tests.alerts.conftest import fresh, post

pytestmark = pytest.mark.django_db
OPS = "ops@example.com"


def make_due():
    Notification.objects.update(next_attempt=timezone.now() - timedelta(seconds=1))


def test_mail_arrives_once_and_whole(mail):
    row = post(OPS, "Größe\r\nBcc: other@example.com", "é" + "x" * 3000 + "\n.\nthe end")
    later = post(OPS, next_attempt=timezone.now() + timedelta(minutes=5))
    assert deliver_due() == {"sent": 1, "failed": 0}
    assert deliver_due() == {"sent": 0, "failed": 0}
    (message,) = mail.messages
    assert (message["Subject"], message["Bcc"]) == ("Größe Bcc: other@example.com", None)
    assert message.get_content().splitlines() == row.body.splitlines()
    assert (fresh(row).state, fresh(row).attempts, fresh(later).state) == ("sent", 1, "pending")


def test_a_server_that_is_down_is_tried_less_and_less_often(mail):
    mail.stop()
    rows = [post(OPS, "First"), post(OPS, "Second")]
    for attempt in (1, 2, 3):
        make_due()
        began = timezone.now()
        assert deliver_due() == {"sent": 0, "failed": 2}
        for row in map(fresh, rows):
            assert (row.state, row.attempts) == ("pending", attempt)
            assert began <= row.next_attempt - timedelta(seconds=2**attempt) <= timezone.now()
            assert f"127.0.0.1:{mail.port} cannot be reached" in row.last_error
    mail.start()
    make_due()
    deliver_due()
    assert mail.subjects(OPS) == ["First", "Second"]
    assert fresh(rows[0]).last_error is None


def test_one_refusal_holds_up_no_other_message(mail):
    unknown, malformed, spam = post("unknown@example.com"), post("a@b@<c"), post(OPS, "spam")
    post(OPS, "Wanted")
    assert deliver_due() == {"sent": 1, "failed": 3}
    assert mail.subjects(OPS) == ["Wanted"]
    assert "550 No such user" in fresh(unknown).last_error
    assert "Invalid address" in fresh(malformed).last_error
    assert "554 That looks like spam" in fresh(spam).last_error


def test_old_rows_are_given_up(mail):
    row = post(OPS, due=timezone.now() - Notification.GIVE_UP_AFTER - timedelta(minutes=1))
    deliver_due()
    assert (fresh(row).state, mail.messages) == ("failed", [])
    assert "3 days" in fresh(row).last_error


def test_a_row_is_taken_once_and_falls_due_again_if_its_sender_dies(mail):
    row = post(OPS)
    assert deliveries.take(row.id)
    assert deliveries.take(row.id) is None
    assert not deliveries.deliverable(timezone.now()).exists()
    assert deliveries.deliverable(timezone.now() + deliveries.TAKEN_FOR).get() == row


def test_what_this_node_cannot_reach_is_left_to_others(settings):
    settings.EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
    post(OPS)
    post(destination_label("json://known-to-another-node.invalid"))
    assert deliver_due() == {"sent": 0, "failed": 0}
    assert set(Notification.objects.values_list("state", "attempts")) == {("pending", 0)}


def test_a_restored_copy_sends_nothing(mail):
    Site.objects.update(url="https://production.example.com")
    post(OPS)
    with pytest.raises(Refused, match="jobs adopt"):
        deliver_due()
    assert mail.messages == []


def test_a_channel_gets_the_message_and_its_url_is_never_shown(web, configure, caplog):
    url = f"json://user:Pa55word@{web.address}/hook/T0ken12345"
    configure(SCHEDULER_ALERT_TO=url)
    row = post(destination_label(url), "Nightly", "<b>It</b> failed")
    web.status = 500
    assert deliver_due()["failed"] == 1
    assert "500" in fresh(row).last_error
    shown = f"{row.destination} {fresh(row).last_error} {caplog.text}"
    assert "Pa55word" not in shown and "T0ken12345" not in shown
    web.status = 200
    make_due()
    assert deliver_due()["sent"] == 1
    sent = json.loads(web.requests[-1].body)
    assert (sent["title"], sent["message"]) == ("Nightly", "<b>It</b> failed")


def test_trying_every_destination(mail, web, configure):
    good, unknown = f"json://{web.address}/", "nosuchservice://Pa55word@x"
    configure(SCHEDULER_ALERT_TO=f"{OPS},{good},{unknown}")
    assert dict(try_destinations([OPS, "unknown@example.com"])) == {
        OPS: None,
        destination_label(good): None,
        destination_label(unknown): "Apprise does not understand this URL. Correct it in SCHEDULER_ALERT_TO.",
        "unknown@example.com": "The mail server refused the address: 550 No such user",
    }
    assert len(mail.messages) == len(web.requests) == 1


def test_trying_without_a_mail_server_says_so(settings):
    settings.EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
    assert try_destinations([OPS]) == [(OPS, "There is no mail server. Set EMAIL_URL.")]
