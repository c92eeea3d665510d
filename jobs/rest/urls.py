from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.urls import include, path, re_path
from django.views.decorators.csrf import csrf_exempt
from django.views.generic import RedirectView

from jobs.domain.errors import NotFound
from jobs.rest.api import api
from jobs.rest.errors import refusal
from jobs.rest.health import healthz
from jobs.rest.metrics import metrics


@csrf_exempt
def no_such_operation(request: HttpRequest) -> HttpResponse:
    return refusal(request, NotFound("There is no such operation. No address ends in /. See docs."))


_of_api, _app, _namespace = api.urls
_operations: list[Any] = [
    path("", RedirectView.as_view(url="docs")),
    *_of_api,
    re_path("", no_such_operation),
]
_probes: list[Any] = [path("healthz", healthz), path("metrics", metrics)]
for _pattern in (*_operations, *_probes):
    login_not_required(_pattern.callback)  # For a host project's LoginRequiredMiddleware: tokens guard these.

urlpatterns = [path("api/", include((_operations, _app), _namespace)), *_probes]
