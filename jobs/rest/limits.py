"""What a request may hold. One past a limit is refused before any work is done on it."""

import json
from collections.abc import Callable
from functools import wraps
from typing import Any, NoReturn

from django.http import HttpRequest
from ninja import Router
from ninja.errors import HttpError
from ninja.params.models import QueryModel
from ninja.parser import Parser

from jobs.domain.errors import Invalid
from jobs.domain.spellings import did_you_mean

MOST_BYTES = 2 * 1024 * 1024
MOST_DEPTH = 8
_FORMS = ("application/x-www-form-urlencoded", "multipart/form-data")
_TOO_DEEP = f"The body is nested more than {MOST_DEPTH} levels deep."


def read_within_limits(request: Any) -> None:
    """Sets `request.json` to the body, or to None if it is empty or a form."""
    request.json = None
    if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
        raise HttpError(400, "The address holds a NUL character.")
    length = str(request.META.get("CONTENT_LENGTH") or "")
    if not length and "Transfer-Encoding" in request.headers:  # Django would take it for an empty body.
        raise HttpError(411, "Send the body with a Content-Length, not in chunks.")
    if length.isdecimal() and int(length) > MOST_BYTES:
        raise HttpError(413, f"The body has {int(length):,} bytes, and the limit is {MOST_BYTES:,}.")
    # `curl -d` calls its JSON a form.
    if request.body and (request.content_type not in _FORMS or request.body.lstrip()[:1] in (b"{", b"[")):
        request.json = _parse(request.body)


class ParsedAlready(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        if (body := request.json) is None:  # type: ignore[attr-defined]
            raise ValueError("not JSON")
        return body


def refusing_unknown_queries(router: Router) -> Router:
    """django-ninja would ignore a misspelt `store_id`, and the request would then reach every store."""
    for view in router.path_operations.values():
        for operation in view.operations:
            queries = [model for model in operation.models if issubclass(model, QueryModel)]
            names = [name for model in queries for name in model.__ninja_flatten_map__]
            operation.view_func = _taking_only(names, operation.view_func)
    return router


def _taking_only(names: list[str], view: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(view)
    def checked(request: HttpRequest, **arguments: Any) -> Any:
        if unknown := request.GET.keys() - names:
            raise Invalid(
                {name: f"There is no such parameter.{did_you_mean(name, names)}" for name in unknown}
            )
        return view(request, **arguments)

    return checked


def _parse(body: bytes) -> Any:
    try:
        value = json.loads(body, parse_constant=_refuse_constant)
    except RecursionError:
        raise HttpError(400, _TOO_DEEP) from None
    except ValueError as error:
        raise HttpError(400, f"The body is not valid JSON: {error}.") from None
    level = [value]
    for _ in range(MOST_DEPTH):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
    if any(isinstance(each, dict | list) for each in level):
        raise HttpError(400, _TOO_DEEP)
    return value


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a number")
