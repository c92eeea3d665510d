"""The form's fields, named as the store's keywords are, and the lists that they offer."""

from collections.abc import Collection, Mapping
from typing import Any

from django import forms
from django.conf import settings
from django.db.models import QuerySet
from django.utils.timezone import get_current_timezone_name

from jobs.catalog import checks, commands
from jobs.console.job_form.inputs import Several, Typed, moment, select, text, tick
from jobs.console.job_form.repeats import repeat_fields
from jobs.console.pages import ConsoleRequest
from jobs.domain.states import BROADCAST_POOL, DEFAULT_POOL, SITE_STORE, TOP_PRIORITY, JobStatus, Policy
from jobs.models import Calendar, Job, Member
from jobs.reports.cluster import Cluster
from jobs.reports.store_commands import checks_of_command, commands_of_store

SITE_ADMIN_ONLY = ("member", "host", "pool", "group", "name")
OF_A_BROADCAST = ("command", "params", "title", "description", "host", "timeout", "sender")
_MOST_OFFERED = 100


def job_fields(request: ConsoleRequest, command: str, initial: Mapping[str, Any]) -> dict[str, forms.Field]:
    store_id, cluster, zone = request.scope.id, Cluster(request.now), get_current_timezone_name()
    pools = sorted(cluster.pool_names - {DEFAULT_POOL, BROADCAST_POOL})
    priorities = {1: "1 (lowest)", TOP_PRIORITY: f"{TOP_PRIORITY} (highest)"}
    return {
        "command": select("Job command", [("", "Choose a command"), *_commands(store_id, cluster)]),
        "params": text("Job parameters", "Any or all of them as a raw query string, such as a=1&b=2."),
        "check": select(
            "Check", [("", "None: always run"), *_checks(store_id, command)], "Asked when the job is due."
        ),
        "every_node": tick("Run on every node", "Each time it is due, every node runs it once."),
        "title": text("Title", "Shown in lists, and the subject of its mail."),
        "description": Typed("Description", "", forms.Textarea({"rows": 2})),
        "name": text("Unique name", "For jobs kept as code."),
        "paused": tick("Paused", "It does not run until it is resumed."),
        "start": moment("Start date and time", f"In {zone}. Empty is now."),
        **repeat_fields(),
        "timezone": text(
            "Time zone", "Of its times of day and calendar.", list="zones", placeholder=settings.TIME_ZONE
        ),
        "after": Several(label="Runs after", choices=_upstreams(store_id, initial), required=False),
        "after_ids": text("And after these", "Ids or unique names of jobs not in the list, with commas."),
        "when": select("When", [("success", "All of them have succeeded"), ("failure", "One of them fails")]),
        "policy": select(
            "Scheduler policy", [(each.value, each.label) for each in Policy], "For missed due times."
        ),
        "end": moment("End date and time", f"In {zone}. Empty is never."),
        "calendar": select(
            "Calendar",
            [("", "None"), *Calendar.objects.order_by("name").values_list("id", "name")],
            "Times at which it does not run.",
        ),
        "retries": text("Job attempts", "How many more times a failed run is tried.", placeholder=0),
        "retry_delay": text("Seconds to retry", "Or such as 5m.", placeholder=0),
        "backoff": tick("Double the wait after each attempt"),
        "timeout": text("Timeout", "A longer run is stopped. Seconds, or such as 30m.", placeholder="None"),
        "pause_after": text("Pause after failures", "Failures in a row.", placeholder="Never"),
        "member": select("Associated user", _members(request, initial)),
        "sender": text("Sender", "Addresses that hear of failures. Empty is the user's own."),
        "mail_output": tick("Mail the output of successful runs too"),
        "late_after": text("Alert when late by", "0 is never.", placeholder="15m"),
        "stuck_after": text("Alert when running for", "0 is never.", placeholder="10m and 3 times the usual"),
        "pool": select(
            "Application type", [("", DEFAULT_POOL), *zip(pools, pools, strict=True)], "Its pool."
        ),
        "priority": select(
            "Job priority",
            [("", "Normal (5)"), *((n, priorities.get(n, str(n))) for n in range(TOP_PRIORITY, 0, -1))],
        ),
        "host": text("Allowed host", "Only nodes with this host name run it.", placeholder="Any"),
        "group": text("Exclusive group", "Jobs of one group never run at the same time."),
    }


def _commands(store_id: int, cluster: Cluster) -> list[tuple[str, str]]:
    known = commands()
    if store_id == SITE_STORE:
        names = {*known, *(name for node in cluster.nodes for name in node.commands)}
    else:
        names = commands_of_store(store_id)
    disabled = {name for name in names if name in known and known[name].why_disabled()}
    ordered = sorted(names, key=lambda name: (name in disabled, name.lower()))
    return [(name, f"{name} (not enabled)" if name in disabled else name) for name in ordered]


def _checks(store_id: int, command: str) -> list[tuple[str, str]]:
    if store_id == SITE_STORE:
        return [(name, name) for name in sorted(checks())]
    return sorted(checks_of_command(store_id, command).items())


def _members(request: ConsoleRequest, initial: Mapping[str, Any]) -> list[tuple[int, str]]:
    if not request.actor.is_site_admin:
        return []
    members = Member.objects.select_related("user")
    found = _some(members, members.order_by("id"), [initial.get("member") or request.actor.member_id], 500)
    return sorted(found.items(), key=lambda pair: pair[1].lower())


def _upstreams(store_id: int, initial: Mapping[str, Any]) -> list[tuple[str, str]]:
    jobs = Job.objects.only("title", "command")
    latest = jobs.filter(store_id=store_id).exclude(status=JobStatus.DELETED).exclude(pool=BROADCAST_POOL)
    # A store's job may have been tied to another store's by SQL, and that one's title must not show.
    visible = jobs if store_id == SITE_STORE else jobs.filter(store_id=store_id)
    found = _some(visible, latest.order_by("-id"), initial.get("after", []), _MOST_OFFERED)
    labels = {str(job_id): f"{name} ({job_id})" for job_id, name in found.items()}
    unseen = {job_id: f"Job {job_id}" for job_id in initial.get("after", [])}  # Or saving would drop them.
    return sorted((unseen | labels).items(), key=lambda pair: pair[1])


def _some(rows: QuerySet[Any], offered: QuerySet[Any], chosen: Collection[Any], most: int) -> dict[int, str]:
    return {row.id: str(row) for row in (*offered[:most], *rows.filter(id__in=chosen))}
