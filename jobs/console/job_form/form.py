"""Turns a job's keywords into fields, and what was typed back into keywords."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from django.http import QueryDict
from django.utils import timezone

from jobs.catalog import commands
from jobs.console.job_form import inputs, parameters, repeats
from jobs.console.job_form.fields import OF_A_BROADCAST, SITE_ADMIN_ONLY, job_fields
from jobs.console.pages import ConsoleRequest
from jobs.console.site.shared import StoreForm
from jobs.domain.spellings import short_duration
from jobs.domain.states import DEFAULT_POOL, SITE_MEMBER, SITE_STORE, When
from jobs.store.keywords import KEYWORDS

_COMMAND_KEYWORDS = ("command", "params", "every_node")
_DURATIONS = ("interval", "timeout", "late_after", "stuck_after")


def values_of(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """What each field holds for a job with those keywords."""
    values: dict[str, Any] = {"policy": "0", "when": When.SUCCESS.value, "member": str(SITE_MEMBER)}
    for name, value in keywords.items():
        if isinstance(value, datetime):
            values[name] = f"{timezone.localtime(value):%Y-%m-%dT%H:%M:%S}"
        elif name in _DURATIONS:
            values[name] = str(short_duration(value))
        elif isinstance(value, list):
            values[name] = list(map(str, value))
        else:
            values[name] = value if isinstance(value, bool) else str(value)
    if values.get("pool") == DEFAULT_POOL:
        del values["pool"]
    command = commands().get(keywords.get("command", ""))
    typed = parameters.split_query(keywords.get("params"), command.parameters if command else ())
    return values | typed | repeats.repeat_values(keywords)


class JobForm(StoreForm):
    def __init__(
        self,
        request: ConsoleRequest,
        data: QueryDict | None,
        initial: dict[str, Any],
        *,
        is_broadcast: bool = False,
    ) -> None:
        super().__init__(data, initial=initial, label_suffix="")
        shown = initial if data is None else data
        name = shown.get("command", "").replace("\0", "")
        self.is_broadcast, self.fields = is_broadcast, job_fields(request, name, initial)
        is_offered = name in dict(self.fields["command"].widget.choices) or name == initial.get("command")
        self.entry = commands().get(name) if is_offered else None
        self._parameters = self.entry.parameters if self.entry else ()

        unwanted = {"every_node"} if request.scope.id != SITE_STORE else set()
        unwanted |= set() if request.actor.is_site_admin else set(SITE_ADMIN_ONLY)
        unwanted |= self.fields.keys() - set(OF_A_BROADCAST) if is_broadcast else set()
        for each in unwanted:
            del self.fields[each]
        for parameter in self._parameters:
            key = parameters.PREFIX + parameter.name
            self.fields[key] = parameters.parameter_field(parameter, request.scope, shown.get(key, ""))
        for key, field in self.fields.items():
            inputs.offer(field, initial.get(key))

    @property
    def parameter_fields(self) -> list[Any]:
        return [self[parameters.PREFIX + parameter.name] for parameter in self._parameters]

    def keywords(self) -> dict[str, Any]:
        """Of a valid form. Raises Invalid."""
        repeat = {} if self.is_broadcast else repeats.repeat_keywords(self.cleaned_data)
        return self._other_keywords() | repeat

    def _other_keywords(self) -> dict[str, Any]:
        values = self.cleaned_data
        keywords = {name: values[name] for name in values if name in KEYWORDS and name not in repeats.FIELDS}
        keywords["params"] = parameters.join_query(values, self._parameters)
        if self.is_broadcast:
            return keywords
        keywords |= {name: _moment(values[name]) for name in ("start", "end")}
        for name in keywords.keys() & {"member", "calendar"}:
            with suppress(ValueError):
                keywords[name] = int(keywords[name])  # As text it would be looked up as a name first.
        return keywords

    def changed_keywords(self) -> dict[str, Any]:
        """Only what the user changed, so that whatever the form cannot show exactly stays as it is."""
        changed = {name for name in self.cleaned_data if self._is_changed(name)}
        if changed & set(_COMMAND_KEYWORDS) or any(name.startswith(parameters.PREFIX) for name in changed):
            changed |= set(_COMMAND_KEYWORDS)
        repeat = repeats.repeat_keywords(self.cleaned_data) if changed & set(repeats.FIELDS) else {}
        return {name: value for name, value in self._other_keywords().items() if name in changed} | repeat

    def _is_changed(self, name: str) -> bool:
        old: Any = self.fields[name].to_python(self.initial.get(name))
        new = self.cleaned_data[name]
        if name in ("start", "end"):
            return _moment(old) != _moment(new)  # Browsers leave out seconds that are zero.
        return sorted(old) != sorted(new) if isinstance(new, list) else bool(old != new)


def _moment(text: str) -> datetime | str:
    """In the viewer's zone. What is no time goes to the store as it is, which words the error."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return text
    return moment if moment.tzinfo else timezone.make_aware(moment)
