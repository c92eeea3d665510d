"""The scheduler's settings, parsed once from the environment and a host project's `SCHEDULER` dict.

No error quotes a value: a credential is easily pasted into the wrong variable, and errors end up in logs.
"""

import ipaddress
import logging
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from jobs.domain.spellings import did_you_mean, parse_flag, parse_seconds

PREFIX = "SCHEDULER_"
BOUND_URL_VARIABLE = "SCHEDULER_BOUND_URL"
_USUAL_PORTS = {"http": 80, "https": 443}


def _items(value: Any) -> tuple[str, ...]:
    parts = value.split(",") if isinstance(value, str) else value
    if not isinstance(parts, list | tuple | set | frozenset):
        raise ValueError("give a list, or text with commas between the entries")
    return tuple(filter(None, (str(part).strip() for part in parts)))


def _dotted_names(value: Any) -> tuple[str, ...]:
    names = _items(value)
    for position, name in enumerate(names, 1):
        if name.endswith(".py") or not re.fullmatch(r"[\w-]+(\.[\w-]+)*", name):
            raise ValueError(f"entry {position} must be a module's dotted name, such as shop.commands")
    return names


def _folder(value: Any) -> Path:
    try:
        return Path(value).expanduser().resolve()
    except (RuntimeError, TypeError, ValueError):
        raise ValueError("give the path of a folder") from None


def _flag(value: Any) -> bool:
    try:
        return parse_flag(value)
    except ValueError:
        raise ValueError("give true or false") from None


def _seconds(least: float) -> Callable[[Any], float]:
    def parse(value: Any) -> float:
        with suppress(ValueError):
            is_plain = re.fullmatch(r"[\d.]+", str(value))  # Only these may have a fraction.
            if least <= (seconds := float(value if is_plain else parse_seconds(value))) <= 10**9:
                return seconds
        raise ValueError(f"give a number of seconds, {least} or more, or a duration such as 5m")

    return parse


def _address(value: Any) -> str:
    with suppress(ValueError):  # Whose message may quote a password.
        url = urlsplit(str(value).strip())
        is_plain = re.fullmatch(r"[\w.:\[\]-]+", url.netloc, re.ASCII) and not (url.query or url.fragment)
        if url.scheme in _USUAL_PORTS and url.hostname and url.port != 0 and is_plain:
            # Browsers leave the usual port out of the origin that CSRF protection compares.
            host = url.netloc.lower().removesuffix(f":{_USUAL_PORTS[url.scheme]}")
            return f"{url.scheme}://{host}{url.path.rstrip('/')}"
    raise ValueError("give the console's address, such as https://scheduler.example.com")


def _networks(value: Any) -> tuple[ipaddress.IPv4Network | ipaddress.IPv6Network, ...]:
    try:
        return tuple(ipaddress.ip_network(item, strict=False) for item in _items(value))
    except ValueError:
        raise ValueError("give IP addresses or networks, such as 127.0.0.1,10.0.0.0/8") from None


def _level(value: Any) -> str:
    if (name := str(value).strip().upper()) not in logging.getLevelNamesMapping():
        raise ValueError("give DEBUG, INFO, WARNING or ERROR")
    return name


def _named_urls(*schemes: str) -> Callable[[Any], dict[str, str]]:
    def parse(value: Any) -> dict[str, str]:
        if isinstance(value, Mapping):
            entries = [f"{name}={url}" for name, url in value.items()]
        else:
            # A comma separates entries only before `name=scheme://`, as URLs may hold commas.
            entries = re.split(r",\s*(?=[\w.-]+\s*=\s*\w+://)", str(value).strip(", "))
        urls: dict[str, str] = {}
        for position, entry in enumerate(entries, 1):
            if not (match := re.fullmatch(rf"([\w.-]+)\s*=\s*((?:{'|'.join(schemes)})://\S+)\s*", entry)):
                raise ValueError(f"entry {position} must look like name={schemes[0]}://...")
            if match[1] in urls:
                raise ValueError(f"{match[1]} is named twice. Keep one")
            urls[match[1]] = match[2]
        return urls

    return parse


def _destinations(value: Any) -> tuple[str, ...]:
    destinations = _items(value)
    for position, destination in enumerate(destinations, 1):
        if "://" not in destination and not re.fullmatch(r"[^@\s]+@[^@\s]+", destination):
            raise ValueError(f"entry {position} must be a mail address or an Apprise URL")
    return destinations


def _secrets(value: Any) -> frozenset[tuple[str, str]]:
    entries = _items(value)
    if not all(re.fullmatch(r"[A-Za-z_]\w*(@.+)?", entry) for entry in entries):
        raise ValueError("list names of variables, as NAME or NAME@STORE, and not their values")
    return frozenset((name, store) for name, _, store in (entry.partition("@") for entry in entries))


def _setting(parse: Callable[[Any], Any], default: Any) -> Any:
    return field(default_factory=lambda: default, metadata={"parse": parse})


@dataclass(frozen=True, repr=False)  # No repr: several values hold credentials.
class Config:
    data_dir: Path = _setting(_folder, Path("var").resolve())
    url: str | None = _setting(_address, None)
    trusted_proxies: tuple[ipaddress.IPv4Network | ipaddress.IPv6Network, ...] = _setting(_networks, ())
    modules: tuple[str, ...] | None = _setting(_dotted_names, None)
    alert_to: tuple[str, ...] = _setting(_destinations, ())
    enabled: bool = _setting(_flag, True)
    log_level: str = _setting(_level, "INFO")
    lease_seconds: float = _setting(_seconds(1), 120.0)
    drain_seconds: float | None = _setting(_seconds(0), None)
    broadcast_expiry_seconds: float = _setting(_seconds(1), 1800.0)
    databases: dict[str, str] = _setting(_named_urls("postgres", "postgresql"), {})
    endpoints: dict[str, str] = _setting(_named_urls("https", "http"), {})
    secrets: frozenset[tuple[str, str]] = _setting(_secrets, frozenset())  # (variable, store or "")
    management_commands: tuple[str, ...] = _setting(_items, ())
    call_prefixes: tuple[str, ...] = _setting(_items, ())
    allow_shell: bool = _setting(_flag, False)

    def make_data_dir(self) -> Path:
        try:
            self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise ImproperlyConfigured(
                f"{PREFIX}DATA_DIR: cannot create {self.data_dir} ({error.strerror}). Name a writable folder."
            ) from None
        return self.data_dir


PARSERS = {setting.name.upper(): setting.metadata["parse"] for setting in fields(Config)}


def parse_config(overrides: Mapping[str, Any]) -> Config:
    """Read each setting from `overrides` (keys with or without the prefix), else from the environment."""
    if not isinstance(overrides, Mapping):
        raise ImproperlyConfigured('SCHEDULER must be a dict, such as {"URL": "https://example.com/jobs"}.')
    given = {str(key).upper().removeprefix(PREFIX): value for key, value in overrides.items()}
    if unknown := sorted(given.keys() - PARSERS.keys()):
        hint = did_you_mean(unknown[0], PARSERS) or f" It takes: {', '.join(PARSERS)}."
        raise ImproperlyConfigured(f"SCHEDULER has no setting {unknown[0]}.{hint}")
    values = {}
    for name, parse in PARSERS.items():
        value = given.get(name, os.environ.get(PREFIX + name, "").strip())
        if value is not None and value != "":
            try:
                values[name.lower()] = parse(value)
            except ValueError as error:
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
