"""Which environment variables a job may read, and which values to mask."""

import json
import os
from urllib.parse import quote, quote_plus

from jobs.conf import config
from jobs.domain.credentials import MASK, masked
from jobs.domain.states import SITE_STORE

__all__ = ["MASK", "allowed_secrets", "masked", "secret_problem", "secret_spellings"]


def allowed_secrets(store_id: int, store_name: str) -> list[str]:
    scopes = {""} if store_id == SITE_STORE else {str(store_id), store_name.strip().lower() or None}
    return sorted(name for name, store in config().secrets if store.lower() in scopes)


def secret_problem(name: str, store_id: int, store_name: str) -> str | None:
    if name in allowed_secrets(store_id, store_name):
        return None
    # The name is not repeated, since a user may have typed the secret itself.
    entry = "NAME" if store_id == SITE_STORE else f"NAME@{store_name.strip() or store_id}"
    return f"it must be the name of a variable that SCHEDULER_SECRETS lists for this job, as {entry}"


def secret_spellings() -> list[str]:
    """Every listed secret's value, plain and as URLs, JSON and reprs show it, longest first."""
    values = filter(None, (os.environ.get(name) for name, _ in config().secrets))
    spellings = {spelling for value in values for spelling in _spellings_of(value) if spelling.strip()}
    return sorted(spellings, key=len, reverse=True)


def _spellings_of(value: str) -> list[str]:
    raw = os.fsencode(value)
    in_urls = [quote(raw, safe=""), quote(raw), quote_plus(raw)]
    return [value, value.strip(), *in_urls, repr(value)[1:-1], repr(raw)[2:-1], json.dumps(value)[1:-1]]
