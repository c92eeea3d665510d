"""Moving in: another scheduler's jobs, all or none, and never twice."""

import io
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db import transaction

from jobs.domain.access import Actor
from jobs.domain.errors import BadSchedule, Invalid, Refused
from jobs.domain.states import SITE_MEMBER, SITE_STORE
from jobs.domain.zones import find_zone
from jobs.models import Job, Member, Store
from jobs.reports.clock import database_now
from jobs.store import providing, stores
from jobs.store.defining import insert_jobs
from jobs.store.definitions import Validator
from jobs.store.facts import JobFacts
from jobs.store.rows import batches
from jobs.store.transactions import Wake, writing
from jobs.transfer import crontab, q_schedules, tables, wcs
from jobs.transfer.arrivals import FORMATS, Arrival, Options
from jobs.transfer.files import BadFile, Fault, Faults, Progress, require_size, silent
from jobs.transfer.outcomes import Report

_USUAL_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def import_file(
    data: bytes, options: Options, actor: Actor, *, dry_run: bool = False, progress: Progress = silent
) -> Report:
    """Import a SCHCONFIG export or a crontab. Raises BadFile, or Invalid for an option."""
    actor.require()
    require_size(len(data))
    progress("Reading", 0, 1)
    zone, faults = _zone(options), Faults()
    text, encoding = _decode(data, options.encoding)
    lines = list(io.StringIO(text, newline=None))
    layout = tables.find_layout(lines) if options.format in (None, "wcs") else None
    if layout:
        kind, arrivals = "wcs", wcs.read_schconfig(lines, layout, options, zone, database_now(), faults)
    elif options.format == "wcs" or not (options.format or crontab.is_crontab(lines)):
        raise Refused(
            "The file holds no jobs: it has no header with SCCPATHINFO, no row of SCHCONFIG's 16 or 17 "
            "columns, and no line of a crontab."
        )
    elif not (options.host or "").strip():
        raise Invalid({"host": "A crontab belongs to one machine. Give that machine's host name."})
    else:
        kind = options.format or ("system-crontab" if crontab.has_user_column(lines) else "crontab")
        options = replace(options, timezone=options.timezone and zone.key)
        arrivals = crontab.read_crontab(lines, options, faults, system=kind == "system-crontab")
    report = Report(FORMATS[kind])
    if encoding == "cp1252" and not options.encoding:
        report.warn(
            "The file is not UTF-8, and is read as Windows-1252. If that is wrong, give its encoding."
        )
    return _import(list(arrivals), report, options, actor, faults, dry_run, progress)


def import_django_q(
    options: Options, actor: Actor, *, dry_run: bool = False, progress: Progress = silent
) -> Report:
    actor.require()
    _zone(options)
    faults = Faults()
    arrivals = list(q_schedules.read_schedules(options, database_now(), faults))
    return _import(arrivals, Report("django-q2 schedule table"), options, actor, faults, dry_run, progress)


def _zone(options: Options) -> ZoneInfo:
    try:
        return find_zone(options.timezone or settings.TIME_ZONE)
    except BadSchedule as error:
        raise Invalid({"timezone": str(error)}) from None


def _decode(data: bytes, encoding: str | None) -> tuple[str, str]:
    from charset_normalizer import from_bytes

    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise Refused("This is a workbook or an archive. Save the sheet as CSV, and import that.")
    try:
        if encoding:
            return data.decode(encoding).removeprefix("\ufeff"), encoding
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadFile([Fault(f"Line {line}", f"This is not {encoding}.")]) from None
    except (LookupError, ValueError):
        raise Invalid({"encoding": f"There is no encoding {encoding!r}. Try utf-8 or cp1252."}) from None
    matches = from_bytes(data, cp_isolation=_USUAL_ENCODINGS, threshold=10, preemptive_behaviour=False)
    # In our order, not by likelihood: valid UTF-8 with one rare sign can look more like Windows-1252.
    if (best := min(matches, key=lambda match: _USUAL_ENCODINGS.index(match.encoding), default=None)) is None:
        raise Invalid({"encoding": "The file is not UTF-8, UTF-16 or Windows-1252. Give its encoding."})
    return str(best).removeprefix("\ufeff"), best.encoding


def _import(
    arrivals: list[Arrival],
    report: Report,
    options: Options,
    actor: Actor,
    faults: Faults,
    dry_run: bool,
    progress: Progress,
) -> Report:
    with writing(Wake.RUNS) as now, transaction.atomic():
        known = set(Job.objects.exclude(import_key=None).values_list("import_key", flat=True))
        new: list[Arrival] = []
        for arrival in arrivals:
            (report.left_out if arrival.left_out else report.known if arrival.key in known else new).append(
                arrival
            )
        _provide_for(new, report, actor)
        validator = Validator(actor, now, lenient=True)
        pinned = {"host": options.host} if options.host else {}
        for done, arrival in enumerate(new):
            progress("Checking", done, len(new))
            try:
                definition = validator.validate(
                    {"paused": not options.activate, **arrival.keywords, **pinned}
                )
            except Invalid as invalid:
                for keyword, message in invalid.errors.items():
                    faults.add(arrival.place_of(keyword), message)
                continue
            definition.values["import_key"] = arrival.key
            report.added.append((arrival, definition))
            for warning in (*arrival.warnings, *definition.warnings):
                report.warn(warning, arrival.place)
        faults.stop_if_any()
        for batch in () if dry_run else batches(report.added):
            progress("Importing", len(report.ids), len(report.added))
            report.ids += insert_jobs([definition for _, definition in batch], actor, now, skip_backlog=True)
        transaction.set_rollback(dry_run)
    return report


def _provide_for(arrivals: Iterable[Arrival], report: Report, actor: Actor) -> None:
    """Add the stores, store commands and members that WCS's rows refer to, under their own ids."""
    members, uses = set(), set()
    for keywords in (arrival.keywords for arrival in arrivals):
        members.add(keywords.get("member", SITE_MEMBER))
        if keywords.get("store", SITE_STORE) != SITE_STORE and "command" in keywords:
            job = JobFacts(0, keywords["command"], keywords["start"], check_name=keywords.get("check"))
            uses.add((keywords["store"], job.command, job.real_check))
    for member_id in sorted(members - {SITE_MEMBER}):
        with suppress(Invalid):  # The job's own validation then names the line.
            if not Member.objects.filter(id=member_id).exists():
                providing.add_owner(member_id, None, actor)
                report.warn(
                    "A member that is missing here is added, with no login or address.", f"Member {member_id}"
                )
    for store_id, command, check in sorted(uses, key=str):
        with suppress(Invalid):
            if not Store.objects.filter(id=store_id).exists():
                stores.create_store(f"Store {store_id}", actor, store_id=store_id)
                report.warn(
                    "A store that is missing here is added. Rename it in the console.", f"Store {store_id}"
                )
            if providing.permit(store_id, command, [check] if check else [], actor):
                report.warn(f"{command} becomes one of the store's commands.", f"Store {store_id}")
