"""Keeping what the operator put in a URL out of messages."""

import re
from urllib.parse import unquote

MASK = "********"
_SHORTEST_TOKEN = 8


def masked(text: str, spellings: list[str]) -> str:
    for spelling in spellings:
        text = text.replace(spelling, MASK)
    return text


def credentials_in(url: str) -> list[str]:
    """The parts of a URL that may be secret, longest first. It works on a malformed URL too."""
    login, _, place = url.partition("://")[2].rpartition("@")
    user, has_password, password = login.partition(":")
    # A parser cuts a password at any of these characters, and may then quote a piece in its complaint.
    pieces = [piece for piece in re.split("[@/?#:]", password) if len(piece) > 2]
    values = [pair.partition("=")[2] for pair in url.partition("?")[2].split("&")]
    tokens = [*values, *place.partition("?")[0].split("/")[1:], "" if has_password else user]
    found = {password, *pieces, *(token for token in tokens if _looks_random(token))}
    return sorted((found | set(map(unquote, found))) - {""}, key=len, reverse=True)


def _looks_random(token: str) -> bool:
    return len(token) >= _SHORTEST_TOKEN and not re.fullmatch(r"[a-z_.-]{1,19}", token)
