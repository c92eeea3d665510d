"""The API, assembled from its resources."""

from typing import Any

from django.http import HttpRequest
from ninja import NinjaAPI
from ninja.operation import Operation
from ninja.renderers import BaseRenderer
from pydantic_core import to_json

from jobs import __version__
from jobs.rest import (
    broadcasts,
    calendars,
    catalog,
    cluster,
    imports,
    jobs,
    members,
    orders,
    overview,
    records,
    runs,
    stores,
    wcs,
)
from jobs.rest.access import BearerToken, members_only
from jobs.rest.errors import EXPECTED, STATUSES, Error, refusal
from jobs.rest.limits import ParsedAlready, refusing_unknown_queries
from jobs.rest.reference import Reference


class _Renderer(BaseRenderer):
    """Django's encoder cuts times to milliseconds, so a job that was sent back as read would move."""

    media_type = "application/json"

    def render(self, request: HttpRequest, data: Any, *, response_status: int) -> bytes:
        return to_json(data, inf_nan_mode="null")


class _Api(NinjaAPI):
    def get_openapi_operation_id(self, operation: Operation) -> str:
        return operation.view_func.__name__

    def get_openapi_schema(self, **kwargs: Any) -> Any:
        """With the refusals, which every operation shares."""
        schema = super().get_openapi_schema(**kwargs)
        schema["components"]["schemas"]["Error"] = Error.model_json_schema()
        content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
        refusals = {status: {"description": text, "content": content} for status, text in STATUSES.items()}
        for operations in schema["paths"].values():
            for operation in operations.values():
                operation["responses"] |= refusals
        return schema


api = _Api(
    title="Scheduler Admin",
    version=__version__,
    urls_namespace="scheduler-api",
    auth=BearerToken(),
    renderer=_Renderer(),
    parser=ParsedAlready(),
    docs=Reference(),
    docs_decorator=members_only,
)
for _kind in EXPECTED:
    api.add_exception_handler(_kind, refusal)
for _resource in (
    jobs,
    runs,
    overview,
    broadcasts,
    orders,
    catalog,
    cluster,
    calendars,
    stores,
    members,
    records,
    imports,
):
    api.add_router("", refusing_unknown_queries(_resource.router))
api.add_router("", wcs.router)
