"""Turns environment variables into Django settings, naming the variable when a value is bad."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from jobs.domain.errors import BadSchedule
from jobs.domain.zones import find_zone


def database(data_dir: Path) -> dict[str, Any]:
    url = os.environ.get("DATABASE_URL", "").strip()
    scheme = url.partition("://")[0]
    if scheme in ("postgres", "postgresql"):
        try:
            config = environ.Env.db_url_config(url)
        except ValueError:
            raise ImproperlyConfigured("DATABASE_URL has a port that is not a number.") from None
        if not config.get("NAME"):
            raise ImproperlyConfigured("DATABASE_URL names no database: end it with /NAME.")
        config["OPTIONS"] = {"connect_timeout": 5, **config.get("OPTIONS", {})}
        # Server-side cursors do not survive PgBouncer's transaction mode.
        return {**config, "CONN_MAX_AGE": 60, "CONN_HEALTH_CHECKS": True, "DISABLE_SERVER_SIDE_CURSORS": True}
    if url and (scheme != "sqlite" or environ.Env.db_url_config(url)["NAME"] == ":memory:"):
        raise ImproperlyConfigured(
            "DATABASE_URL must look like postgres://user:password@host/database or sqlite:////path/to/file. "
            "Leave it unset for SQLite in the data folder."
        )
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": environ.Env.db_url_config(url)["NAME"] if url else str(data_dir / "scheduler.sqlite3"),
        "CONN_MAX_AGE": 60,
        "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 30},
    }


def secret_key(data_dir: Path) -> str:
    if key := os.environ.get("SECRET_KEY"):
        return key
    path = data_dir / "secret_key"
    if not path.exists():
        # Linking a finished file means that processes starting together all read the same whole key.
        with tempfile.NamedTemporaryFile("w", dir=data_dir) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.link(draft.name, path)
    return path.read_text().strip()


def time_zone() -> str:
    try:
        return find_zone(os.environ.get("TIME_ZONE") or "UTC").key
    except BadSchedule as error:
        raise ImproperlyConfigured(f"TIME_ZONE: {error}") from None


def email() -> dict[str, Any]:
    """Django's EMAIL_* settings. Without EMAIL_URL the dummy backend tells the scheduler to hold mail."""
    url = os.environ.get("EMAIL_URL", "").strip()
    if not url:
        return {"EMAIL_BACKEND": "django.core.mail.backends.dummy.EmailBackend"}
    try:
        config: dict[str, Any] = environ.Env.email_url_config(url)
    except (ValueError, ImproperlyConfigured):
        raise ImproperlyConfigured(
            "EMAIL_URL must look like smtp://host:25, smtp+tls://user:password@host:587 "
            "or smtp+ssl://user:password@host:465."
        ) from None
    usual_port = 465 if config.get("EMAIL_USE_SSL") else 587 if config.get("EMAIL_USE_TLS") else 25
    return {**config, "EMAIL_PORT": config["EMAIL_PORT"] or usual_port}


def sender(console_url: str | None) -> str:
    return (
        os.environ.get("DEFAULT_FROM_EMAIL")
        or f"scheduler@{urlsplit(console_url or '').hostname or 'localhost'}"
    )
