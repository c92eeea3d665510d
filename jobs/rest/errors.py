"""Every refusal has one shape, and a status that tells its kind."""

import logging
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.exceptions import BadRequest, SuspiciousOperation
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.multipartparser import MultiPartParserError
from ninja.errors import HttpError, ValidationError
from pydantic import BaseModel, Field

from jobs.domain.errors import Forbidden, Invalid, NotFound, SchedulerError

logger = logging.getLogger(__name__)

STATUSES = {
    400: "The request cannot be read, or is nested too deeply",
    401: "No token, or one that is unknown or revoked",
    403: "The token's roles do not allow it",
    404: "It does not exist, or is another store's",
    409: "It cannot be done as things stand, or someone else changed it first",
    411: "The body has no Content-Length",
    413: "The body is too large",
    422: "Values are wrong, and errors has a message for each",
    503: "The database does not answer",
}
_UNREADABLE = (BadRequest, MultiPartParserError, SuspiciousOperation)
EXPECTED = (SchedulerError, HttpError, ValidationError, OperationalError, InterfaceError, *_UNREADABLE)


class Error(BaseModel):
    detail: str
    errors: dict[str, str] = Field({}, description="A message for each value that is wrong.")
    index: int | None = Field(None, description="In a batch, the place of the job at fault, from 0.")


def refusal(request: HttpRequest, error: BaseException | type[BaseException]) -> JsonResponse:
    if isinstance(error, ValidationError):
        error = Invalid({_place(each["loc"]): f"{each['msg']}." for each in error.errors})
    if isinstance(error, Invalid):
        batch = {} if error.index is None else {"index": error.index}
        return JsonResponse({"detail": str(error), "errors": error.errors, **batch}, status=422)
    status, detail = 409, str(error)
    if isinstance(error, HttpError):
        status = error.status_code
        if detail.startswith("Cannot parse"):
            detail = "The body must be a JSON object."
    elif isinstance(error, Forbidden | NotFound):
        status = 403 if isinstance(error, Forbidden) else 404
    elif isinstance(error, _UNREADABLE):
        status = 400
    elif not isinstance(error, SchedulerError):
        logger.warning("%s %s failed: %s", request.method, request.path, error)
        status, detail = 503, "The database does not answer. Try again."
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return JsonResponse({"detail": detail}, status=status, headers=headers)


def answering_refusals(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """For a plain Django view."""

    @wraps(view)
    def answer(request: HttpRequest, **kwargs: Any) -> HttpResponse:
        try:
            return view(request, **kwargs)
        except EXPECTED as error:
            return refusal(request, error)

    return answer


def _place(location: tuple[str | int, ...]) -> str:
    """`("body", "given", "slots")` is `slots`: callers know nothing of our arguments' names."""
    parts = location[2:] if location[0] == "body" else location[-1:]
    return ".".join(map(str, parts)) or "body"
