"""The Repeat list: common cron lines, made and recognised so that no one need read one."""

import re
from collections.abc import Mapping
from typing import Any

from django import forms

from jobs.console.job_form import inputs
from jobs.domain.errors import Invalid

REPEATS = {
    "interval": "Once, or at an interval",
    "daily": "Every day",
    "weekdays": "Monday to Friday",
    "weekly": "Every week",
    "monthly": "Every month",
    "last_day": "On the last day of every month",
    "cron": "By a cron line",
    "after": "After other jobs",
}
FIELDS = ("repeat", "interval", "time", "weekday", "day", "cron", "after", "after_ids", "when")
DEFAULTS = {"repeat": "interval", "time": "02:00", "weekday": "1", "day": "1"}
# The last three fields of each line.
_DAYS = {
    "daily": "* * *",
    "weekdays": "* * 1-5",
    "weekly": "* * {weekday}",
    "monthly": "{day} * *",
    "last_day": "L * *",
}
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def repeat_fields() -> dict[str, forms.Field]:
    return {
        "repeat": inputs.select("Repeat", REPEATS.items()),
        "interval": inputs.text("Interval", "Seconds, or such as 15m, 2h or 1d. Empty runs it once."),
        "time": inputs.text("At", type="time"),
        "weekday": inputs.select("On", [(number % 7, name) for number, name in enumerate(_WEEKDAYS, 1)]),
        "day": inputs.text("On day", "A month without that day is left out.", type="number", min=1, max=31),
        "cron": inputs.text(
            "Cron line", "Minute, hour, day, month, weekday; or @daily.", placeholder="30 2 * * *"
        ),
    }


def repeat_values(keywords: Mapping[str, Any]) -> dict[str, str]:
    """The fields that show a job's way of repeating."""
    if keywords.get("after") or keywords.get("when"):
        return DEFAULTS | {"repeat": "after"}
    if not (line := keywords.get("cron")):
        return dict(DEFAULTS)
    for repeat, days in _DAYS.items():
        pattern = days.replace("*", r"\*").format(weekday="(?P<weekday>[0-6])", day=r"(?P<day>\d\d?)")
        if match := re.fullmatch(rf"(\d\d?) (\d\d?) {pattern}", line):
            return DEFAULTS | match.groupdict() | {"repeat": repeat, "time": f"{match[2]:0>2}:{match[1]:0>2}"}
    return DEFAULTS | {"repeat": "cron"}


def repeat_keywords(values: Mapping[str, Any]) -> dict[str, Any]:
    """The chosen way, with every other cleared. Raises Invalid."""
    repeat, chosen = values["repeat"] or "interval", dict.fromkeys(("interval", "cron", "after", "when"))
    if repeat == "interval":
        return chosen | {"interval": values["interval"]}
    if repeat == "after":
        named = [*values["after"], *filter(None, map(str.strip, values["after_ids"].split(",")))]
        if not named:
            raise Invalid({"after": "Choose at least one job."})
        after = [int(each) if re.fullmatch(r"-?\d{1,18}", each) else each for each in named]
        return chosen | {"after": after, "when": values["when"]}
    if repeat not in _DAYS:
        if not values["cron"]:
            raise Invalid({"cron": "Give a cron line, or choose another way to repeat."})
        return chosen | {"cron": values["cron"]}
    if not (time := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(:00)?", values["time"])):
        raise Invalid({"time": "Give a time of day, such as 02:30."})
    if repeat == "monthly" and not re.fullmatch(r"0?[1-9]|[12]\d|3[01]", values["day"]):
        raise Invalid({"day": "Give a day from 1 to 31."})
    return chosen | {"cron": f"{int(time[2])} {int(time[1])} {_DAYS[repeat].format_map(values)}"}
