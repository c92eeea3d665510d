"""CSV exports: streamed, and safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from django.http import StreamingHttpResponse
from django.utils.timezone import get_current_timezone

Rows = Iterable[Sequence[object]]
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def csv_response(name: str, header: Sequence[str], batches: Iterable[Rows]) -> StreamingHttpResponse:
    zone = get_current_timezone()  # The view has returned by the time rows are written.

    def cell(value: object) -> object:
        if isinstance(value, datetime):
            return value.astimezone(zone).isoformat(" ", "milliseconds")
        is_formula = isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS)
        return f"'{value}" if is_formula else value

    def lines(rows: Rows) -> str:
        text = io.StringIO()
        # Quoting all text keeps a semicolon from starting a cell where that is the separator.
        csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(cell, row) for row in rows)
        return text.getvalue()

    def content() -> Iterator[str]:
        yield "\ufeff" + lines([header])  # The mark tells Excel that this is UTF-8.
        yield from map(lines, batches)

    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return StreamingHttpResponse(content(), content_type="text/csv; charset=utf-8", headers=headers)
