"""The shapes of a job's definition, made from the store's list of keywords."""

from datetime import datetime
from typing import TYPE_CHECKING, Any

from pydantic import ConfigDict, Field, SkipValidation, create_model

from jobs.catalog.queries import parse_query
from jobs.models import Job
from jobs.rest.shapes import Given, Shown
from jobs.store.defining import keywords_of
from jobs.store.definitions import DEFAULTS
from jobs.store.keywords import KEYWORDS

_Scalar = str | float | bool
# What may be sent, and what is shown.
_BY_COLUMN: dict[str, tuple[Any, Any]] = {
    "BooleanField": (bool, bool),
    "CharField": (str, str),
    "DateTimeField": (str, datetime),
    "ForeignKey": (int | str, int),
    "IntegerField": (int | str, int),
}
_OTHERS: dict[str, tuple[Any, Any]] = {
    "params": (dict[str, _Scalar | list[_Scalar]] | str, dict[str, str | list[str]]),
    "after": (list[int | str], list[int]),
    "every_node": (bool, bool),
    "paused": (bool, bool),
}
_UNSET = {keyword: DEFAULTS.get(column or "") for keyword, (column, _) in KEYWORDS.items()}
_UNSET |= {"command": "", "params": {}, "after": [], "every_node": False, "paused": False}
_MEANINGS = {
    "name": "Unique among jobs.",
    "params": "The command's parameters. They may be sent as a URL query string.",
    "store": "0 is the site. It may be sent as a name, and so may `member` and `calendar`.",
    "start": "By default, now. A time with no offset is read in `timezone`.",
    "interval": "Seconds. Any duration may be sent as text, such as `15m`.",
    "cron": "Five fields, or a macro such as `@daily`. It wins over `interval`.",
    "policy": "For missed times: 0 (`once`), 1 (`all`) or 2 (`skip`).",
    "after": "The jobs that this one runs after, by id or name.",
    "when": "What `after` waits for: `success` or `failure`.",
    "backoff": "Whether the delay grows with each retry.",
    "pause_after": "Failures in a row after which the job pauses itself.",
    "priority": "From 1 to 10, which goes first. 0 means 5.",
    "group": "Jobs of one group never run at the same time.",
    "sender": "The addresses that are told of failures.",
    "every_node": "Whether each run is a broadcast.",
}


class _Keywords(Given):
    # The store refuses an unknown keyword, and suggests the one that was meant.
    model_config = ConfigDict(extra="allow", json_schema_extra={"additionalProperties": False})


def _fields(shown: bool) -> dict[str, Any]:
    fields = {}
    types = {field.attname: field.get_internal_type() for field in Job._meta.concrete_fields}
    for keyword, (column, _) in KEYWORDS.items():
        kinds = _OTHERS.get(keyword) or _BY_COLUMN[types[column or ""]]
        annotation = SkipValidation[kinds[0] | None]  # type: ignore[valid-type]
        if shown:
            annotation = kinds[1] | None if _UNSET[keyword] is None else kinds[1]  # type: ignore[misc]
        fields[keyword] = (annotation, Field(None, description=_MEANINGS.get(keyword)))
    return fields


if TYPE_CHECKING:
    Keywords = _Keywords
    Definition = Shown
else:
    Keywords = create_model("Keywords", __base__=_Keywords, **_fields(shown=False))
    Definition = create_model("Definition", __base__=Shown, **_fields(shown=True))


class NewJob(Keywords):
    command: SkipValidation[str]


def definition_of(job: Job, after: list[int]) -> dict[str, Any]:
    """Every keyword, such that sending them back changes nothing."""
    keywords = _UNSET | keywords_of(job, after)
    return keywords | {"params": parse_query(keywords["params"] or "")}
