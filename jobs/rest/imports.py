from typing import Any

from ninja import Router
from pydantic import Field

from jobs.domain.errors import Invalid
from jobs.rest.access import Request
from jobs.rest.shapes import Given, Shown
from jobs.transfer.arrivals import DATE_ORDERS, FORMATS, Options
from jobs.transfer.files import BadFile
from jobs.transfer.importing import import_file

router = Router(tags=["Records"])


class NewImport(Given):
    text: str = Field(description="A CSV export of WCS's SCHCONFIG, or a crontab.")
    dry_run: bool = False
    activate: bool = Field(False, description="Otherwise the jobs arrive paused.")
    host: str | None = Field(None, description="The machine that a crontab belongs to.")
    timezone: str | None = Field(None, description="The zone of the file's times.")
    format: str | None = Field(None, pattern=f"^({'|'.join(FORMATS)})$", description="By default, detected.")
    date_order: str | None = Field(
        None, pattern=f"^({'|'.join(DATE_ORDERS)})$", description="For dates such as 03/04/27."
    )


class Entry(Shown):
    place: str
    label: str
    left_out: str | None = Field(description="Why.")


class ImportReport(Shown):
    source: str
    ids: list[int] = Field(description="Of the new jobs. Empty after a dry run.")
    added: list[Entry]
    known: list[Entry] = Field(description="Imported before.")
    left_out: list[Entry]
    warnings: dict[str, list[str]] = Field(description="The places that each is about.")


@router.post("/imports", response=ImportReport)
def import_jobs(request: Request, given: NewImport) -> Any:
    """All or nothing. Importing again makes no copies."""
    options = Options(encoding="utf-8", **given.sent("text", "dry_run"))
    try:
        report = import_file(
            given.text.encode(errors="replace"), options, request.auth, dry_run=given.dry_run
        )
    except BadFile as bad:
        raise Invalid({place or "text": message for place, message in bad.faults}) from None
    return vars(report) | {"added": [arrival for arrival, _ in report.added]}
