"""Writing TOML with a table a job and inline values, and finding a key's line again."""

import json
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, time
from functools import cached_property
from typing import Any

_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")
# JSON's escapes are TOML's too. These others would be invalid there, or would drive a terminal.
_UNSEEN = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_quoted = json.JSONEncoder(ensure_ascii=False).encode


def toml_key(key: str) -> str:
    return key if _BARE_KEY.fullmatch(key) else toml_value(key)


def toml_value(value: Any) -> str:
    if isinstance(value, str):
        return _UNSEEN.sub(lambda match: f"\\u{ord(match[0]):04x}", _quoted(value))
    if isinstance(value, datetime | date | time):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, list):
        return f"[{', '.join(map(toml_value, value))}]"
    if isinstance(value, Mapping):
        return f"{{ {', '.join(_pairs(value))} }}" if value else "{}"
    return str(value).lower()


def toml_table(section: str, name: str, values: Mapping[str, Any]) -> str:
    return "\n".join([f"[{section}.{toml_key(name)}]", *_pairs(values), ""])


def _pairs(values: Mapping[str, Any]) -> list[str]:
    return [f"{toml_key(key)} = {toml_value(value)}" for key, value in values.items()]


class Places:
    """Says where a table's key is, for an error's message. tomllib keeps no positions."""

    def __init__(self, text: str) -> None:
        self._text = text

    def of(self, section: str, name: str, key: str = "") -> str:
        path = ".".join(filter(None, [section, toml_key(name), key]))
        if (line := self._headers.get((section, name))) is None:
            return path
        wanted = re.compile(rf"\s*[\"']?{re.escape(key.partition('.')[0])}[\"']?\s*[=.]")
        for index in range(line + 1, len(self._lines)):
            if self._lines[index].lstrip().startswith("["):
                break
            if key and wanted.match(self._lines[index]):
                return f"Line {index + 1}, {path}"
        return f"Line {line + 1}, {path}"

    @cached_property
    def _lines(self) -> list[str]:
        return self._text.split("\n")

    @cached_property
    def _headers(self) -> dict[tuple[str, str], int]:
        found: dict[tuple[str, str], int] = {}
        for index, line in enumerate(self._lines):
            if line.lstrip().startswith("["):
                with suppress(tomllib.TOMLDecodeError, TypeError):
                    for section, names in tomllib.loads(line + "\n").items():
                        found.update(
                            {(section, name): index for name in names if (section, name) not in found}
                        )
        return found
