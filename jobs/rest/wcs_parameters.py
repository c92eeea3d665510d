"""Reading WCS's parameters as a job's keywords, and reporting errors under the names that the caller used."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from django.utils import timezone

from jobs.domain.access import Actor
from jobs.domain.errors import Invalid
from jobs.domain.spellings import did_you_mean
from jobs.domain.states import SITE_STORE
from jobs.models import StoreCheck
from jobs.reports.clock import database_now
from jobs.rest.access import Request
from jobs.store import editing
from jobs.store.keywords import row_id

JOB_PARAMETERS = {
    "pathInfo": "command",
    "queryString": "params",
    "start": "start",
    "interval": "interval",
    "name": "member",
    "host": "host",
    "attempts": "retries",
    "delay": "retry_delay",
    "schedulerPolicy": "policy",
    "schedulePolicy": "policy",
    "priority": "priority",
    "applicationType": "pool",
    "storeId": "store",
    "checkCmdId": "check",
    "description": "description",
}
_OTHER_NAMES = {"before": "endTime", "job": "jobId"}
# WCS takes these with any command, for its session and its redirect.
_IGNORED = ("URL", "langId", "catalogId", "storeId", "authToken")


class Parameters(dict[str, str]):
    def id(self, name: str) -> int | None:
        return editing.read(**{name: (row_id, self[name])})[name] if self.get(name) else None

    def required_id(self, name: str) -> int:
        if (value := self.id(name)) is None:
            raise Invalid({name: "This is required."})
        return value

    def keywords(self, actor: Actor) -> dict[str, Any]:
        values: dict[str, Any] = dict(self)
        if self.get("start"):
            values["start"] = _start(self["start"])
        if self.get("storeId"):
            values["storeId"] = self.id("storeId")
        if check_id := self.id("checkCmdId"):
            check = StoreCheck.objects.filter(id=check_id).first()
            if check is None or (
                check.store_id not in (None, SITE_STORE) and not actor.may_see(check.store_id)
            ):
                raise Invalid({"checkCmdId": f"CHKCMD has no check {check_id}."})
            values["checkCmdId"] = check.name
        elif "checkCmdId" in self:  # WCS's 0 is no check.
            values["checkCmdId"] = None
        return {JOB_PARAMETERS[name]: value for name, value in values.items() if name in JOB_PARAMETERS}


def parameters_of(request: Request, names: Collection[str]) -> Parameters:
    """From the query string and the body, which is a form or JSON. As in WCS, every value is text."""
    body = request.POST.dict() if request.json is None else request.json
    if not isinstance(body, dict):
        raise Invalid({"body": "Send a form, or a JSON object."})
    given, errors = Parameters(), {}
    for name, value in (request.GET.dict() | body).items():
        if isinstance(value, dict | list) or re.search("[\0\ud800-\udfff]", str(value)):
            errors[name] = "Give a number, or text that is valid Unicode and has no NUL."
        elif name in names:
            given[name] = "" if value is None else str(value).strip()
        elif name not in _IGNORED:
            errors[name] = f"This command has no such parameter.{did_you_mean(name, names)}"
    if errors:
        raise Invalid(errors)
    return given


@contextmanager
def in_wcs_terms(given: Parameters) -> Iterator[None]:
    try:
        yield
    except Invalid as invalid:
        used = [*JOB_PARAMETERS, *(name for name in given if name in JOB_PARAMETERS)]
        names = _OTHER_NAMES | {JOB_PARAMETERS[name]: name for name in used}
        errors: dict[str, list[str]] = {}
        for keyword, message in invalid.errors.items():
            keyword, _, parameter = keyword.partition(".")
            if keyword == "params" and "pathInfo" not in given and "queryString" not in given:
                keyword = parameter or "parameters"  # The WCS command's own, such as endTime.
            errors.setdefault(names.get(keyword, keyword), []).append(message)
        raise Invalid({name: " ".join(messages) for name, messages in errors.items()}) from None


def described(names: Collection[str]) -> dict[str, Any]:
    """The OpenAPI description of a command's parameters."""
    schema = {"type": "object", "properties": {name: {"type": "string"} for name in names}}
    kinds = ("application/json", "application/x-www-form-urlencoded")
    content = {kind: {"schema": schema} for kind in kinds}
    return {"requestBody": {"description": "Any of these may be in the query string.", "content": content}}


def _start(text: str) -> datetime | str:
    """WCS's two spellings, with no zone. Anything else is left to the store, which takes ISO times."""
    if not re.fullmatch(r"[\d:]+", text):
        return text
    try:
        if text.count(":") == 2:
            today = timezone.localdate(database_now(), timezone.get_default_timezone())
            return datetime.combine(today, datetime.strptime(text, "%H:%M:%S").time())
        return datetime.strptime(text, "%Y:%m:%d:%H:%M:%S")
    except ValueError:
        raise Invalid({"start": f"Give YYYY:MM:DD:HH:MM:SS or HH:MM:SS, not {text!r:.100}."}) from None
