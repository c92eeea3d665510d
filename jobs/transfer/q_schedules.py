"""django-q2's schedules as PythonCall jobs."""

import ast
import json
from calendar import monthrange
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

from jobs.domain.errors import BadSchedule
from jobs.domain.schedules import TICK, Schedule
from jobs.domain.zones import find_zone
from jobs.transfer.arrivals import Arrival, Keys, Options
from jobs.transfer.files import Faults

_SECONDS = {"H": 3600, "BW": 14 * 86400}
_MONTHS_APART = {"M": 1, "BM": 2, "Q": 3, "Y": 12}
# Keyword arguments that django-q2 takes for itself.
_TASK_OPTIONS = (
    *("hook", "group", "save", "sync", "cached", "ack_failure", "iter_count", "iter_cached", "chain"),
    *("broker", "cluster", "timeout", "task_name"),
)
_COLUMNS = {
    "cron": "column cron",
    "params": "column func",
    "start": "column next_run",
    "end": "column repeats",
}
_MOST_CRON_REPEATS = 10_000


def read_schedules(options: Options, now: datetime, faults: Faults) -> Iterator[Arrival]:
    from django_q.conf import Conf
    from django_q.models import Schedule as QSchedule

    zone, keys = find_zone(options.timezone or Conf.TIME_ZONE or "UTC"), Keys()
    for row in QSchedule.objects.order_by("id"):
        arrival = Arrival(
            f"Schedule {row.id}", row.name or row.func, {}, keys.of("q", row.id, row.func), _COLUMNS
        )
        if row.repeats == 0 or row.next_run is None:
            arrival.left_out = "It has ended."
        elif row.schedule_type == "O" and row.next_run < now:
            arrival.left_out = "It is a one-off whose time has passed."
        else:
            try:
                arrival.keywords = _call(row, arrival.warnings) | _timing(row, zone, now, arrival.warnings)
            except BadSchedule as error:
                faults.add(arrival.place_of("cron"), str(error))
                continue
            except ValueError as error:
                faults.add(f"{arrival.place}, column {error.args[0]}", error.args[1])
                continue
            arrival.warnings.append(
                "django-q2 keeps its schedule. Delete it there before this job is active."
            )
        yield arrival


def _call(row: Any, warnings: list[str]) -> dict[str, Any]:
    """Raises ValueError with a column and a message."""
    column = "args"
    try:
        args = ast.literal_eval(row.args.strip()) if (row.args or "").strip() else ()
        args_json = _as_json(args if isinstance(args, tuple) else [args])
        column, kwargs = "kwargs", _keyword_arguments((row.kwargs or "").strip())
        task = {name: kwargs.pop(name) for name in _TASK_OPTIONS if name in kwargs} | kwargs.pop(
            "q_options", {}
        )
        params = {"function": row.func, "args": args_json, "kwargs": _as_json(kwargs)}
    except (SyntaxError, ValueError, TypeError, AttributeError, RecursionError):
        message = "must hold only text, numbers, True, False, None, lists, and dicts with text keys."
        raise ValueError(column, f"{getattr(row, column)!r:.100} {message}") from None
    if row.hook or task.get("hook"):
        warnings.append("Its hook is not called. Make that a job which runs after this one.")
    if row.cluster:
        warnings.append(
            f"It ran on the cluster {row.cluster}; here any node takes it. Give it a pool or host."
        )
    if row.intended_date_kwarg:
        warnings.append(f"The function no longer gets {row.intended_date_kwarg}. A command has run.due.")
    return {
        "command": "PythonCall",
        "params": params,
        "title": row.name or row.func[:254],
        "timeout": task.get("timeout"),
    }


def _keyword_arguments(text: str) -> dict[str, Any]:
    if text.startswith("{"):
        return dict(ast.literal_eval(text))
    call: Any = ast.parse(f"f({text})", mode="eval").body
    if call.args:
        raise ValueError
    return {each.arg: ast.literal_eval(each.value) for each in call.keywords}


def _as_json(value: Any) -> str | None:
    _require_text_keys(value)
    return json.dumps(value, ensure_ascii=False) if value else None


def _require_text_keys(value: Any) -> None:
    """JSON would silently turn any other key into text."""
    if isinstance(value, dict) and not all(isinstance(key, str) for key in value):
        raise TypeError
    for each in (
        value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
    ):
        _require_text_keys(each)


def _timing(row: Any, zone: ZoneInfo, now: datetime, warnings: list[str]) -> dict[str, Any]:
    kind, start = row.schedule_type, row.next_run
    if kind == "O":
        return {"start": start}
    if interval := 60 * (row.minutes or 1) if kind == "I" else _SECONDS.get(kind):
        if row.repeats <= 0:
            return {"start": start, "interval": interval}
        first = Schedule(start, zone, interval).next_after(now) or start
        end = first + timedelta(seconds=min(interval * (row.repeats - 1), 2**32))
        return {"start": start, "interval": interval, "end": end}
    # Days and longer follow the wall clock, as they did.
    start = start.replace(second=0, microsecond=0)
    cron = row.cron or "" if kind == "C" else _cron_line(kind, start.astimezone(zone), warnings)
    schedule = Schedule(start, zone, cron=cron or " ")
    schedule.validate()
    timing = {"start": start, "cron": cron, "timezone": zone.key}
    if row.repeats > _MOST_CRON_REPEATS:
        warnings.append(f"It no longer stops after {row.repeats:,} runs. Give it an end.")
    elif row.repeats > 0:
        timing["end"] = max(islice(schedule.times_after(now - TICK), row.repeats), default=start)
    return timing


def _cron_line(kind: str, first: datetime, warnings: list[str]) -> str:
    clock = f"{first.minute} {first.hour}"
    if kind in ("D", "W"):
        return f"{clock} * * {first.isoweekday() % 7 if kind == 'W' else '*'}"
    if kind not in _MONTHS_APART:
        raise ValueError("schedule_type", f"{kind!r} is no type of schedule.")
    months = [month for month in range(1, 13) if (month - first.month) % _MONTHS_APART[kind] == 0]
    day = str(first.day)
    if any(first.day > monthrange(2001, month)[1] for month in months):
        day = "L"
        warnings.append(f"Not every month has a day {first.day}, so it runs on the month's last day.")
    return f"{clock} {day} {'*' if kind == 'M' else ','.join(map(str, months))} *"
