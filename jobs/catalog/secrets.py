"""Which environment variables a job may read, and which values to mask."""

import os
from urllib.parse import quote, quote_plus

from jobs.conf import config
from jobs.domain.states import SITE_STORE

MASK = "********"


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
    """Every listed secret's value, plain and as URLs and reprs show it, longest first."""
    values = filter(None, (os.environ.get(name) for name, _ in config().secrets))
    spellings = {
        spelling
        for value in values
        for spelling in (value, quote(value, safe=""), quote(value), quote_plus(value), repr(value)[1:-1])
    }
    return sorted(spellings, key=len, reverse=True)


def masked(text: str, spellings: list[str]) -> str:
    for spelling in spellings:
        text = text.replace(spelling, MASK)
    return text
