"""The scheduler's settings, parsed once from the environment and a host project's `SCHEDULER` dict."""

import ipaddress
import logging
import math
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from jobs.domain.spellings import parse_flag

PREFIX = "SCHEDULER_"
BOUND_URL_VARIABLE = "SCHEDULER_BOUND_URL"


def _items(value: Any) -> tuple[str, ...]:
    parts = value.split(",") if isinstance(value, str) else value
    return tuple(filter(None, (str(part).strip() for part in parts)))


def _seconds(least: float) -> Callable[[Any], float]:
    def parse(value: Any) -> float:
        try:
            seconds = float(value)
        except ValueError:
            seconds = math.nan
        if not least <= seconds <= 10**9:
            raise ValueError(f"give a number of seconds, {least} or more, not {value!r}")
        return seconds

    return parse


def _address(value: Any) -> str:
    url = urlsplit(str(value).strip())
    if url.scheme not in ("http", "https") or not url.hostname or url.port == 0 or url.query or url.username:
        raise ValueError("give the console's address, such as https://scheduler.example.com")
    return f"{url.scheme}://{url.netloc.lower()}{url.path.rstrip('/')}"


def _networks(value: Any) -> tuple[ipaddress.IPv4Network | ipaddress.IPv6Network, ...]:
    return tuple(ipaddress.ip_network(item, strict=False) for item in _items(value))


def _level(value: Any) -> str:
    if (name := str(value).strip().upper()) not in logging.getLevelNamesMapping():
        raise ValueError(f"give DEBUG, INFO, WARNING or ERROR, not {value!r}")
    return name


def _named_urls(*schemes: str) -> Callable[[Any], dict[str, str]]:
    def parse(value: Any) -> dict[str, str]:
        if not isinstance(value, Mapping):
            # A comma separates entries only before `name=scheme://`, as URLs may hold commas.
            entries = re.split(r",\s*(?=[\w.-]+\s*=\s*\w+://)", value.strip(", "))
            value = {
                name.strip(): url.strip() for name, _, url in (entry.partition("=") for entry in entries)
            }
        for name, url in value.items():
            if not re.fullmatch(r"[\w.-]+", name) or url.partition("://")[0] not in schemes:
                raise ValueError(f"give entries like name={schemes[0]}://..., separated by commas")
        return dict(value)

    return parse


def _destinations(value: Any) -> tuple[str, ...]:
    destinations = _items(value)
    for position, destination in enumerate(destinations, 1):
        if "://" not in destination and not re.fullmatch(r"[^@\s]+@[^@\s]+", destination):
            raise ValueError(f"entry {position} is neither a mail address nor an Apprise URL")
    return destinations


def _secrets(value: Any) -> frozenset[tuple[str, str]]:
    grants = frozenset((name, store) for name, _, store in (item.partition("@") for item in _items(value)))
    if not all(name.isidentifier() for name, _ in grants):
        raise ValueError("list names of variables, as NAME or NAME@STORE, and not their values")
    return grants


def _setting(parse: Callable[[Any], Any], default: Any) -> Any:
    return field(default_factory=lambda: default, metadata={"parse": parse})


@dataclass(frozen=True, repr=False)  # No repr: several values hold credentials.
class Config:
    data_dir: Path = _setting(lambda value: Path(value).expanduser().resolve(), Path("var").resolve())
    url: str | None = _setting(_address, None)
    trusted_proxies: tuple[ipaddress.IPv4Network | ipaddress.IPv6Network, ...] = _setting(_networks, ())
    modules: tuple[str, ...] | None = _setting(_items, None)
    alert_to: tuple[str, ...] = _setting(_destinations, ())
    enabled: bool = _setting(parse_flag, True)
    log_level: str = _setting(_level, "INFO")
    lease_seconds: float = _setting(_seconds(1), 120.0)
    drain_seconds: float | None = _setting(_seconds(0), None)
    broadcast_expiry_seconds: float = _setting(_seconds(1), 1800.0)
    databases: dict[str, str] = _setting(_named_urls("postgres", "postgresql"), {})
    endpoints: dict[str, str] = _setting(_named_urls("https", "http"), {})
    secrets: frozenset[tuple[str, str]] = _setting(_secrets, frozenset())  # (variable, store or "")
    management_commands: tuple[str, ...] = _setting(_items, ())
    call_prefixes: tuple[str, ...] = _setting(_items, ())
    allow_shell: bool = _setting(parse_flag, False)

    def make_data_dir(self) -> Path:
        try:
            self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise ImproperlyConfigured(
                f"{PREFIX}DATA_DIR: cannot create {self.data_dir} ({error.strerror}). Name a writable folder."
            ) from None
        return self.data_dir


def parse_config(overrides: Mapping[str, Any]) -> Config:
    """Read each setting from `overrides` (keys with or without the prefix), else from the environment."""
    given = {key.upper().removeprefix(PREFIX): value for key, value in overrides.items()}
    parsers = {setting.name.upper(): setting.metadata["parse"] for setting in fields(Config)}
    if unknown := sorted(given.keys() - parsers.keys()):
        raise ImproperlyConfigured(f"SCHEDULER has no setting {unknown[0]}. It takes: {', '.join(parsers)}.")
    values = {}
    for name, parse in parsers.items():
        value = given.get(name, os.environ.get(PREFIX + name, "").strip())
        if value is not None and value != "":
            try:
                values[name.lower()] = parse(value)
            except (ValueError, TypeError) as error:
                raise ImproperlyConfigured(f"{PREFIX}{name}: {error}.") from None
    return Config(**values)


@cache
def config() -> Config:
    return parse_config(getattr(settings, "SCHEDULER", {}))


def has_mail_server() -> bool:
    return not settings.EMAIL_BACKEND.endswith("dummy.EmailBackend")


def console_url() -> str:
    """Where links in mail point. Without SCHEDULER_URL, `serve` tells its nodes where it listens."""
    return config().url or os.environ.get(BOUND_URL_VARIABLE, "http://127.0.0.1:8000")
