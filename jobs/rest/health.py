"""`/healthz`: no sign-in, so no detail."""

from collections.abc import Callable

from django.db import Error, transaction
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from jobs.reports.clock import database_now
from jobs.reports.cluster import live_nodes

View = Callable[[HttpRequest], HttpResponse]


@transaction.non_atomic_requests
@never_cache
@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    try:
        is_well = bool(live_nodes(database_now())) or "console" in request.GET
    except Error:
        is_well = False
    text, status = ("ok\n", 200) if is_well else ("unavailable\n", 503)
    return HttpResponse(text, status=status, content_type="text/plain")


def under_any_host_name(get_response: View) -> View:
    """Middleware. Load balancers ask by IP address, which ALLOWED_HOSTS would turn away."""
    return lambda request: (healthz if request.path_info == "/healthz" else get_response)(request)
