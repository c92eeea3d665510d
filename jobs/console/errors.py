"""Error pages that need neither the database nor a session."""

import sys

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from jobs.console.preferences import theme_of


def error_page(request: HttpRequest, status: int, title: str, text: str) -> HttpResponse:
    context = {"title": title, "text": text, "theme": theme_of(request)}
    return HttpResponse(render_to_string("console/error.html", context), status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    text = "The request is malformed or too large, or it names a host other than the one in SCHEDULER_URL."
    return error_page(request, 400, "Bad request", text)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_page(request, 403, "Not allowed", "Your role does not allow that.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_page(request, 404, "Not found", "There is no page at this address.")


def server_error(request: HttpRequest) -> HttpResponse:
    if isinstance(sys.exception(), OperationalError | InterfaceError):
        return database_down(request)
    text = "The console failed to make this page. Jobs are not affected. The server's log has the cause."
    return error_page(request, 500, "Something went wrong", text)


def database_down(request: HttpRequest) -> HttpResponse:
    text = (
        "The console cannot use its database just now. Try again in a moment; the server's log has the cause."
    )
    return error_page(request, 503, "The database is not answering", text)


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    text = (
        "Nothing was changed. Go back, reload the page and try again, with cookies allowed. "
        "If it keeps happening, check that SCHEDULER_URL is the address in your browser."
    )
    return error_page(request, 403, "That form has expired", text)
