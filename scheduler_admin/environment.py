"""Turns environment variables into Django settings, naming the variable when a value is bad."""

import io
import os
import re
import secrets
import tempfile
from contextlib import suppress
from email.utils import parseaddr
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured
from dotenv.parser import parse_stream

from jobs.domain.errors import BadSchedule
from jobs.domain.zones import find_zone

_ESCAPES = "In a password, write / # ? @ as %2F %23 %3F %40."
_DJANGO_OPTIONS = {"assume_role", "isolation_level", "pool", "server_side_binding"}


def read_dotenv(path: Path = Path(".env")) -> None:
    """Add the file's variables to the environment, which wins. A line that cannot be read is not skipped."""
    if not path.is_file():
        return
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ImproperlyConfigured(f"{path} cannot be read ({error.strerror}). Check its owner.") from None
    except UnicodeDecodeError:
        raise ImproperlyConfigured(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    variables = {}
    for name, value, (source, line), is_bad in parse_stream(io.StringIO(text)):
        if is_bad or (name and (value is None or "\0" in source or "=" in name)):
            line += source.removesuffix(source.lstrip()).count("\n")  # Blank lines before it are part of it.
            raise ImproperlyConfigured(f"{path}, line {line}: write NAME=value, and close any quote.")
        if name and value is not None:
            variables[name] = value
    os.environ.update({name: value for name, value in variables.items() if name not in os.environ})


def database(data_dir: Path) -> dict[str, Any]:
    url = os.environ.get("DATABASE_URL", "").strip()
    if url.startswith(("postgres://", "postgresql://")):
        return _postgres(url)
    path = str(data_dir / "scheduler.sqlite3")
    if url:
        path = environ.Env.db_url_config(url)["NAME"] if url.startswith("sqlite:///") else ":memory:"
        if path == ":memory:":
            raise ImproperlyConfigured(
                "DATABASE_URL must look like postgres://user:password@host/name or sqlite:////path/to/file. "
                "Leave it unset for SQLite in the data folder."
            )
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": str(Path(path).absolute()),  # A job may change its working folder.
        "CONN_MAX_AGE": 60,
        "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 30},
    }


def _postgres(url: str) -> dict[str, Any]:
    from psycopg.pq import Conninfo

    try:
        config = environ.Env.db_url_config(url)
    except ValueError:
        config = {}
    # Such a password ends the host early, and errors about the rest of the URL would then quote it.
    if not config.get("NAME") or re.match(r"\w+://[^/@]*[/?#][^=]*@", url):
        raise ImproperlyConfigured(
            f"DATABASE_URL must look like postgres://user:password@host:5432/database. {_ESCAPES}"
        )
    options = {"connect_timeout": 5, **config.get("OPTIONS", {})}
    if options.keys() - _DJANGO_OPTIONS - {option.keyword.decode() for option in Conninfo.get_defaults()}:
        raise ImproperlyConfigured(
            "DATABASE_URL has an unknown option after its ?. Use PostgreSQL's own, such as sslmode=require."
        )
    # Server-side cursors do not survive PgBouncer's transaction mode.
    ours = {"CONN_MAX_AGE": 60, "CONN_HEALTH_CHECKS": True, "DISABLE_SERVER_SIDE_CURSORS": True}
    return {**ours, **config, "OPTIONS": options}


def secret_key(data_dir: Path) -> str:
    if key := os.environ.get("SECRET_KEY"):
        return key
    path = data_dir / "secret_key"
    try:
        if not path.exists():
            # Linking a finished file means that processes starting together all read the same whole key.
            with tempfile.NamedTemporaryFile("w", dir=data_dir) as draft, suppress(FileExistsError):
                draft.write(secrets.token_urlsafe(50))
                draft.flush()
                os.fsync(draft.fileno())
                os.link(draft.name, path)
        key = path.read_text(errors="replace").strip()
    except OSError as error:
        raise ImproperlyConfigured(
            f"SCHEDULER_DATA_DIR: cannot use {path} ({error.strerror}). Run as its owner, or set SECRET_KEY."
        ) from None
    if not key:
        raise ImproperlyConfigured(f"SECRET_KEY: {path} is empty. Delete it, and a new key is made.")
    return key


def time_zone() -> str:
    try:
        return find_zone(os.environ.get("TIME_ZONE", "").strip() or "UTC").key
    except BadSchedule as error:
        raise ImproperlyConfigured(f"TIME_ZONE: {error}") from None


def email() -> dict[str, Any]:
    """Django's EMAIL_* settings. Without EMAIL_URL the dummy backend tells the scheduler to hold mail."""
    url = os.environ.get("EMAIL_URL", "").strip()
    if not url:
        return {"EMAIL_BACKEND": "django.core.mail.backends.dummy.EmailBackend"}
    config: dict[str, Any] = {}
    with suppress(ValueError, ImproperlyConfigured):
        config = environ.Env.email_url_config(url)
    if not config or (url.startswith("smtp") and (not config["EMAIL_HOST"] or config["EMAIL_FILE_PATH"])):
        raise ImproperlyConfigured(
            "EMAIL_URL must look like smtp://host:25, smtp+tls://user:password@host:587 "
            f"or smtp+ssl://user:password@host:465. {_ESCAPES}"
        )
    if config["EMAIL_PORT"] == 465:  # That port speaks TLS from the first byte, whatever the scheme says.
        config |= {"EMAIL_USE_SSL": True, "EMAIL_USE_TLS": False}
    usual_port = 465 if config.get("EMAIL_USE_SSL") else 587 if config.get("EMAIL_USE_TLS") else 25
    return {**config, "EMAIL_PORT": config["EMAIL_PORT"] or usual_port}


def sender(console_url: str | None) -> str:
    if given := os.environ.get("DEFAULT_FROM_EMAIL", "").strip():
        if "\n" in given or not re.fullmatch(r"[^@\s]+@[^@\s]+", parseaddr(given)[1]):
            raise ImproperlyConfigured("DEFAULT_FROM_EMAIL: give one address, such as scheduler@example.com.")
        return given
    host = urlsplit(console_url or "").hostname or ""
    is_name = host and not re.fullmatch(r"[\d.]+|.*:.*", host)
    return f"scheduler@{host if is_name else 'localhost'}"
