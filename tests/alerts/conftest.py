import pytest

from jobs.models import Notification
from jobs.store import notices
from jobs.store.transactions import writing
from tests.alerts.mail_server import MailServer
from tests.support.web_server import WebServer


@pytest.fixture
def mail(settings, configure):
    """The mail server of this process, and of any that it starts."""
    server = MailServer()
    server.start()
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port
    configure(EMAIL_URL=server.url)
    yield server
    server.stop()


@pytest.fixture
def web():
    with WebServer() as server:
        yield server


def post(destination, subject="Subject", body="Body", **fields):
    with writing() as now:
        notices.post([notices.notice("failure", destination, 0, None, subject, body, now) | fields])
        return Notification.objects.latest("id")


def fresh(row):
    return Notification.objects.get(id=row.id)
