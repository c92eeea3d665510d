"""What a schedule would do, before it is saved."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from typing import Any

from jobs.domain import turns
from jobs.domain.errors import SchedulerError
from jobs.domain.schedules import MOST_COUNTED, TICK, Schedule
from jobs.domain.spellings import count_of
from jobs.domain.states import Policy, When
from jobs.models import Job, Run
from jobs.reports.schedules import schedule_of
from jobs.store.keywords import KEYWORDS

_KEYWORDS = ("start", "end", "interval", "cron", "timezone", "calendar", "policy")


@dataclass
class Preview:
    words: str = ""
    times: list[datetime] = field(default_factory=list)
    at_once: str = ""  # What saving would set off.
    problem: str = ""


def preview_of(keywords: Mapping[str, Any], now: datetime, job: Job | None, has_new_start: bool) -> Preview:
    """`job` is the one being changed, if any."""
    if after := keywords.get("after"):
        event = "fails" if keywords["when"] == When.FAILURE else "has succeeded"
        which = "any" if keywords["when"] == When.FAILURE else "each"
        return Preview(f"When {f'{which} of {len(after)} jobs' if len(after) > 1 else 'that job'} {event}")
    draft = Job(start=now)
    try:
        for keyword in filter(keywords.get, _KEYWORDS):
            name, read = KEYWORDS[keyword]
            setattr(draft, str(name), read(keywords[keyword]))
        schedule = schedule_of(draft)
        times = list(islice(schedule.times_after(now), 5))
        # Moving the start never repeats times that have had their run.
        begins_anew = job is None or (has_new_start and not _has_run_since(job, schedule))
        at_once = _at_once(schedule, draft.policy, now) if begins_anew and not keywords.get("paused") else ""
    except (ValueError, SchedulerError) as error:
        text = str(error)
        return Preview(problem=text[:1].upper() + text[1:] + ("" if text.endswith((".", "?")) else "."))
    problem = "" if schedule.first() else "It would never run: it has no due time before its end."
    return Preview(schedule.in_words(), times, at_once, problem)


def _has_run_since(job: Job, schedule: Schedule) -> bool:
    return schedule.repeats and Run.objects.filter(job=job, started__gte=schedule.start).exists()


def _at_once(schedule: Schedule, policy: int, now: datetime) -> str:
    turn = turns.scheduled_turn(schedule, schedule.first())
    if turn is None or turn.due > now:
        return ""
    if turn.due == now:
        return "It runs as soon as you press OK."
    missed = schedule.count_between(schedule.start - TICK, now)
    or_more = " or more" if missed == MOST_COUNTED and (schedule.cron or schedule.exclusions) else ""
    runs = (
        missed if policy == Policy.ALL else int(turns.catch_up(turns.Rules(schedule, policy), turn, now)[1])
    )
    caused = count_of(runs, "run") + (or_more if runs > 1 else "") if runs else "no run"
    times = count_of(missed, "due time") + or_more
    return f"The start is in the past, with {times} since. That causes {caused} at once."
