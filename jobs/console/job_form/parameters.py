"""A typed field for each of a command's parameters, and the way from a query to those fields and back."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta
from enum import Enum
from typing import Any, Literal, get_args, get_origin

from django import forms
from django.conf import settings

from jobs.catalog import Parameter, Secret
from jobs.catalog.queries import build_query, parse_query
from jobs.catalog.secrets import allowed_secrets
from jobs.console.job_form import inputs
from jobs.models import Store

PREFIX = "params."  # As in the keys of the store's errors.
_HINTS = {
    int: "A whole number.",
    float: "A number.",
    timedelta: "Seconds, or such as 15m or 2h.",
    date: "Such as 2027-03-01.",
}


def parameter_field(parameter: Parameter, store: Store, value: str) -> forms.Field:
    kind, options = parameter.kind, _options(parameter.kind)
    hints = [
        "Required." if parameter.required else "",
        _HINTS.get(kind, ""),
        "One a line." if parameter.many else "",
    ]
    if kind is datetime:
        hints.append(f"Such as 2027-03-01 02:00, in {settings.TIME_ZONE} unless it has an offset.")
    if kind is Secret:
        options = allowed_secrets(store.id, str(store) if store.id else "")
        hints.append("The name of a variable on the nodes, never its value.")
        hints.append("" if options else "SCHEDULER_SECRETS lists none for this job.")
    if options and parameter.many:
        hints.append(f"From: {', '.join(options)}.")
    shows_default = not parameter.required and not parameter.many and parameter.default not in (None, "")
    default = str(getattr(parameter.default, "value", parameter.default)) if shows_default else ""
    hint = " ".join(filter(None, hints))
    if parameter.many or "\n" in value:
        return inputs.Typed(parameter.name, hint, forms.Textarea({"rows": 2}), strip=False)
    if options is not None:
        unset = f"Default ({default.lower() if kind is bool else default})" if default else ""
        return inputs.select(parameter.name, [("", unset), *zip(options, options, strict=True)], hint)
    return inputs.Typed(parameter.name, hint, forms.TextInput({"placeholder": default}), strip=False)


def split_query(query: str | None, parameters: Sequence[Parameter]) -> dict[str, str]:
    """Each field's text. What no field can hold exactly stays in the raw query, `params`."""
    rest, values = dict(parse_query(query)), {}
    for parameter in parameters:
        given = rest.get(parameter.name, "")
        items = given if isinstance(given, list) else [given]
        fits = not any("\n" in item for item in items) if parameter.many else len(items) == 1
        if fits and all(items) and "\r" not in "".join(items):
            values[PREFIX + parameter.name] = "\n".join(items)
            del rest[parameter.name]
    return values | {"params": build_query(rest)}


def join_query(values: Mapping[str, Any], parameters: Sequence[Parameter]) -> str:
    """The raw query wins where it names a parameter too."""
    raw = values["params"].removeprefix("?")
    overridden = parse_query(raw)
    typed = {
        parameter.name: list(filter(None, text.split("\n"))) if parameter.many else text
        for parameter in parameters
        if (text := values[PREFIX + parameter.name]) and parameter.name not in overridden
    }
    return "&".join(filter(None, (build_query(typed), raw)))


def _options(kind: Any) -> list[str] | None:
    if kind is bool:
        return ["true", "false"]
    if isinstance(kind, type) and issubclass(kind, Enum):
        return [str(member.value) for member in kind]
    return list(map(str, get_args(kind))) if get_origin(kind) is Literal else None
