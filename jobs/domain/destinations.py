"""Where notifications go: mail addresses, and channels given as Apprise URLs."""

import re
from hashlib import sha256

CHANNEL_MARK = " channel "  # No mail address has a blank.
_NAMED_ADDRESS = re.compile(r'(?:^|(?<=[,;>]))(?:"[^"<>]*"|[^,;<>"@])*+<([^<>]*)>')


def split_addresses(text: str | None) -> list[str]:
    """A name before an address in angle brackets, as mail programs copy it, is left out."""
    bare = _NAMED_ADDRESS.sub(r" \1 ", text or "")
    return list(dict.fromkeys(filter(None, re.split(r"[,;\s]+", bare))))


def destination_label(destination: str) -> str:
    """What is stored and shown. A channel's URL holds credentials, so only its kind and a digest are."""
    scheme, is_channel, _ = destination.partition("://")
    return scheme + CHANNEL_MARK + sha256(destination.encode()).hexdigest()[:8] if is_channel else destination


def is_channel(label: str) -> bool:
    return CHANNEL_MARK in label
