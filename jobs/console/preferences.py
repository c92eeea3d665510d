"""What a browser remembers for its viewer: scope, theme and time zone."""

from datetime import tzinfo

from django.http import HttpRequest, HttpResponseBase
from django.utils.timezone import get_default_timezone

from jobs.domain.zones import find_zone, zone_names

SCOPE = "scheduler_scope"
THEME = "scheduler_theme"
ZONE = "scheduler_zone"
BROWSER_ZONE = "scheduler_browser_zone"  # Set by theme.js.
THEMES = ("auto", "light", "dark")
_A_YEAR = 365 * 86400


def theme_of(request: HttpRequest) -> str:
    return theme if (theme := request.COOKIES.get(THEME, "")) in THEMES else "auto"


def zone_of(request: HttpRequest) -> tzinfo:
    """The zone that the viewer chose, else the browser's, else TIME_ZONE."""
    for cookie in (ZONE, BROWSER_ZONE):
        if (given := request.COOKIES.get(cookie)) and (name := zone_names().get(given.lower())):
            return find_zone(name)
    return get_default_timezone()


def remember(request: HttpRequest, response: HttpResponseBase, cookie: str, value: object) -> None:
    response.set_cookie(
        cookie, str(value), max_age=_A_YEAR, secure=request.is_secure(), httponly=True, samesite="Lax"
    )
