"""`{% load console %}`: the parts that console pages share."""

from datetime import datetime, timedelta
from functools import cache
from typing import Any

from django import template
from django.middleware.csrf import get_token
from django.templatetags.static import static
from django.utils import timezone
from django.utils.html import format_html, format_html_join

from jobs.console import preferences, wording

register = template.Library()

# word: (tone, icon)
_BADGES = {
    **dict.fromkeys(("succeeded", "completed", "sent", "alive", "active", "ok"), ("good", "circle-check")),
    **dict.fromkeys(("failed", "failing", "lost", "given up", "crashed", "broken"), ("bad", "circle-x")),
    **dict.fromkeys(("suspect", "timeout", "killed"), ("bad", "triangle-alert")),
    **dict.fromkeys(("late", "stuck", "blocked", "no address"), ("warn", "triangle-alert")),
    **dict.fromkeys(("paused", "draining", "stopping"), ("warn", "circle-pause")),
    **dict.fromkeys(("queued", "waiting", "pending"), ("info", "hourglass")),
    **dict.fromkeys(("deleted", "revoked", "inactive", "not configured", "not run"), ("quiet", "ban")),
    "running": ("info", "circle-play"),
    "retrying": ("warn", "rotate-ccw"),
    "scheduled": ("quiet", "clock"),
    "ended": ("quiet", "check"),
}


@cache
def _sprite() -> str:
    return static("console/vendor/icons.svg")


@register.simple_tag
def icon(name: str) -> str:
    return format_html('<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', _sprite(), name)


@register.simple_tag
def badge(state: str, label: str = "") -> str:
    """A state as colour, icon and word. `label` replaces the word."""
    tone, symbol = _BADGES.get(str(state).lower(), ("quiet", "circle-dashed"))
    word = label or str(state)[:1].upper() + str(state)[1:]
    return format_html('<span class="state state-{}">{}{}</span>', tone, icon(symbol), word)


def _time(moment: datetime, text: str) -> str:
    return format_html(
        '<time datetime="{}" title="{}">{}</time>', moment.isoformat(), wording.exact_time(moment), text
    )


def _now(context: Any) -> datetime:
    return getattr(context.request, "now", None) or timezone.now()


@register.simple_tag(takes_context=True)
def ago(context: Any, moment: datetime | None) -> str:
    """`3 min ago` or `in 2 h`, with the exact time on hover."""
    return _time(moment, wording.relative_time(moment, _now(context))) if moment else ""


@register.simple_tag(takes_context=True)
def at(context: Any, moment: datetime | None) -> str:
    """`14:05:09` or `3 Mar 14:05:09`, with the exact time on hover."""
    return _time(moment, wording.short_time(moment, _now(context))) if moment else ""


@register.filter
def exact(moment: datetime | None) -> str:
    return _time(moment, wording.exact_time(moment)) if moment else ""


@register.filter
def duration(value: timedelta | float | None) -> str:
    if value is None or value == "":
        return ""
    return wording.short_duration(value.total_seconds() if isinstance(value, timedelta) else value)


@register.simple_tag(takes_context=True)
def viewer_theme(context: Any) -> str:
    return context.get("theme") or preferences.theme_of(context.request)


@register.simple_tag(takes_context=True)
def shell(context: Any) -> dict[str, Any]:
    from jobs.console.shell import shell_of  # Django imports every tag library, in nodes' checks too.

    return shell_of(context.request)


@register.inclusion_tag("console/parts/post_button.html", takes_context=True)
def post_button(
    context: Any, url: str, label: str, icon: str = "", style: str = "", confirm: str = "", **fields: Any
) -> dict[str, Any]:
    """A form of one button, with `fields` hidden in it. `style` is `primary` or `danger`."""
    fields = {"csrfmiddlewaretoken": get_token(context.request), **fields}
    return {"url": url, "label": label, "symbol": icon, "style": style, "confirm": confirm, "fields": fields}


@register.inclusion_tag("console/parts/empty.html")
def nothing(title: str, text: str = "", url: str = "", label: str = "") -> dict[str, str]:
    return {"title": title, "text": text, "url": url, "label": label}


@register.inclusion_tag("console/parts/pager.html", takes_context=True)
def pager(context: Any, page: Any) -> dict[str, Any]:
    """Links round a `jobs.reports.paging.Page`, which keep the rest of the address."""
    return {"page": page, "request": context.request}


@register.inclusion_tag("console/parts/chart.html")
def chart(geometry: dict[str, Any]) -> dict[str, Any]:
    """Draws what `jobs.console.charts.bar_chart` returns."""
    return {"chart": geometry}


@register.simple_tag
def strip(outcomes: list[str]) -> str:
    """Recent runs, given newest first and drawn oldest first. A failure is taller as well as red."""
    label = f"{outcomes.count('failed')} of the last {len(outcomes)} runs failed"
    marks = format_html_join("", '<i class="{}"></i>', ((each,) for each in reversed(outcomes)))
    return format_html('<span class="strip" role="img" aria-label="{0}" title="{0}">{1}</span>', label, marks)


@register.simple_tag(takes_context=True)
def sort_heading(context: Any, label: str, name: str) -> str:
    """A `<th>` that sorts by `name`, or the other way if the context's `sort` is that already."""
    query, current = context.request.GET.copy(), context["sort"]
    query.pop("cursor", None)
    query["sort"] = f"-{name}" if current == name else name
    link = format_html('<a href="?{}">{} ', query.urlencode(), label)
    if current.removeprefix("-") != name:
        return format_html("<th>{}{}</a></th>", link, icon("chevrons-up-down"))
    direction, arrow = ("ascending", "arrow-up") if current == name else ("descending", "arrow-down")
    return format_html('<th aria-sort="{}">{}{}</a></th>', direction, link, icon(arrow))
