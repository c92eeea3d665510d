"""Sending a message by mail, or to an Apprise channel."""

import logging
import smtplib
from contextlib import suppress
from datetime import datetime
from email.utils import format_datetime

from django.conf import settings
from django.core.mail import EmailMessage, get_connection

from jobs.conf import config, has_mail_server
from jobs.domain.credentials import credentials_in, masked
from jobs.domain.destinations import destination_label, is_channel
from jobs.domain.letters import subject_line
from jobs.domain.spellings import readable

_MAIL_TIMEOUT = 20


class Undelivered(Exception):
    """The destination takes nothing at the moment. The message says why, and holds no credentials."""


class Rejected(Undelivered):
    """The destination refused this message, and may well take the next."""


class Mail:
    """Messages to one address, over one connection."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._connection = get_connection(timeout=settings.EMAIL_TIMEOUT or _MAIL_TIMEOUT)

    def send(self, subject: str, body: str, written: datetime) -> None:
        if not has_mail_server():
            raise Undelivered("There is no mail server. Set EMAIL_URL.")
        headers = {"Date": format_datetime(written), "Auto-Submitted": "auto-generated"}
        message = EmailMessage(subject_line(subject), body, to=[self._address], headers=headers)
        try:
            self._connection.open()
            self._connection.send_messages([message])
        except smtplib.SMTPDataError as error:
            raise Rejected(f"The mail server refused the message: {_answer(*error.args)}") from None
        except smtplib.SMTPRecipientsRefused as error:
            answer = _answer(*next(iter(error.recipients.values())))
            raise Undelivered(f"The mail server refused the address: {answer}") from None
        except smtplib.SMTPResponseException as error:
            raise Undelivered(
                f"The mail server answered: {_answer(error.smtp_code, error.smtp_error)}"
            ) from None
        except OSError as error:
            server = f"{settings.EMAIL_HOST}:{settings.EMAIL_PORT}"
            raise Undelivered(f"The mail server {server} cannot be reached: {error}") from None
        except Exception as error:  # A bad address, or whatever a host project's backend raises.
            raise Undelivered(f"{type(error).__name__}: {error}") from None

    def close(self) -> None:
        with suppress(OSError):
            self._connection.close()


def _answer(code: int, text: bytes | str) -> str:
    return f"{code} {text.decode(errors='replace') if isinstance(text, bytes) else text}"


class Channel:
    def __init__(self, url: str) -> None:
        self._url = url

    def send(self, subject: str, body: str, written: datetime) -> None:
        import apprise  # Slow to import.

        logging.getLogger("apprise").propagate = False  # Its lines may quote the URL.
        service = apprise.Apprise.instantiate(self._url)
        if service is None:
            raise Undelivered("Apprise does not understand this URL. Correct it in SCHEDULER_ALERT_TO.")
        # Cut from the middle, as the link is at the end.
        body = readable(body, max(service.body_maxlen - len(subject) - 4, 100))
        with apprise.LogCapture(level=logging.WARNING, fmt="%(message)s") as log:
            if not apprise.Apprise(service).notify(body, subject_line(subject), body_format="text"):
                cause = " ".join(log.getvalue().split()) or "The channel did not take the message."
                raise Undelivered(masked(cause, credentials_in(self._url)))

    def close(self) -> None:
        """Apprise keeps no connection."""


def carrier_for(label: str) -> Mail | Channel:
    if is_channel(label):
        return Channel({destination_label(url): url for url in config().alert_to}[label])
    return Mail(label)
