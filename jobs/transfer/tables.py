"""Finding SCHCONFIG's rows in what DB2, Oracle or a spreadsheet saved."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from jobs.domain.states import JobStatus
from jobs.models import Job
from jobs.store.rows import columns
from jobs.transfer.files import Faults

# In the order of WCS's table, which is that of an export with no header.
WCS_COLUMNS = (
    *("SCCJOBREFNUM", "SCCHOST", "MEMBER_ID", "STOREENT_ID", "SCCRECDELAY", "SCCRECATT", "SCCPATHINFO"),
    *("SCCQUERY", "SCCSTART", "SCCINTERVAL", "SCCPRIORITY", "SCCSEQUENCE", "SCCACTIVE", "SCCAPPTYPE"),
    *("INTERFACENAME", "SCCDESCRIPTION", "OPTCOUNTER"),
)
_OFTEN_EMPTY_AT_THE_END = {"", *WCS_COLUMNS[-4:]}
_KNOWN = {name.upper().replace("_", ""): name.upper() for name in columns(Job).values()}
_SEPARATORS = ",;\t|"
_LINES_BEFORE_THE_TABLE = 100
_RULE = re.compile(r"[-+=,;|\s]*--[-+=,;|\s]*")
_REMARK = re.compile(
    r"\s*(#\s|SQL>|Elapsed:|(\d[\d,]*|no) (rows?|record\(s\)) selected|\(\d+ rows?\)|[-+=,;|\s\x1a]*$)",
    re.IGNORECASE,
)
_NULLS = {"", "-", "null", "NULL", "(null)", "<null>", "[NULL]", "\\N"}


class Layout(NamedTuple):
    names: Sequence[str]  # A column's name, or "" if it is not SCHCONFIG's.
    separator: str  # A blank for columns of fixed width.
    first_line: int  # Counted from 0.
    header: str = ""
    spans: Sequence[tuple[int, int]] = ()  # Where a rule under the header puts the columns.
    ignored: Sequence[str] = ()


def find_layout(lines: Sequence[str]) -> Layout | None:
    """None if the text is no SCHCONFIG table."""
    for index, line in enumerate(lines[:_LINES_BEFORE_THE_TABLE]):
        if line.lstrip().upper().startswith(("SQL>", "SELECT ", "DB2 ", "EXPORT ", "*", "@")):
            continue
        rule = lines[index + 1] if index + 1 < len(lines) and _RULE.fullmatch(lines[index + 1]) else ""
        for separator in _SEPARATORS + " " * bool(rule):
            cells = line.split() if separator == " " else _cells(line[:10_000], separator)
            names = [_KNOWN.get(re.sub("[^A-Z]", "", cell.upper()), "") for cell in cells]
            if len(set(names) - {""}) > 1:
                spans = [match.span() for match in re.finditer("-+", rule)]
                _restore_cut_names(names, cells)
                ignored = [cell for cell, name in zip(cells, names, strict=True) if cell and not name]
                return Layout(names, separator, index + 1, line, spans * (len(spans) == len(names)), ignored)
            if len(cells) >= 16 and cells[6] and cells[12].upper() in tuple(JobStatus):
                # A damaged row above this one is no title: it must be reported.
                above = (at for at in range(index) if sum(map(bool, _cells(lines[at], separator))) > 5)
                return Layout(WCS_COLUMNS, separator, next(above, index))
    return None


def _restore_cut_names(names: list[str], cells: list[str]) -> None:
    """SQL*Plus cuts a heading to its column's width: SCCACTIVE becomes S."""
    for index, cell in enumerate(cells):
        if cell and not names[index]:
            missing = [name for name in WCS_COLUMNS if name.startswith(cell.upper()) and name not in names]
            if cell.upper() == "S" and "SCCACTIVE" in missing:
                missing = ["SCCACTIVE"]
            names[index] = missing[0] if len(missing) == 1 else ""


def _cells(line: str, separator: str) -> list[str]:
    try:
        return [
            cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        ]
    except csv.Error:
        return []


def read_rows(lines: Sequence[str], layout: Layout, faults: Faults) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line number, and its values that are not NULL."""
    names = layout.names
    for number, cells in (_printed if layout.spans else _delimited)(lines, layout, faults):
        cells = [cell.strip() for cell in cells]
        if not any(cells):
            continue
        if any(cells[len(names) :]) or not _OFTEN_EMPTY_AT_THE_END.issuperset(names[len(cells) :]):
            faults.add(
                f"Line {number}, column {min(len(cells), len(names)) + 1}",
                f"The row has {len(cells)} of {len(names)} values. Remove the line if it is no job, "
                "and put quotes around any value that holds the separator.",
            )
            continue
        yield (
            number,
            {
                name: cell[2:-1] if cell[:2] == '="' and cell[-1] == '"' else cell  # A spreadsheet's ="007".
                for name, cell in zip(names, cells, strict=False)
                if name and cell not in _NULLS
            },
        )


def _is_no_row(line: str, layout: Layout) -> bool:
    return line == layout.header or bool(_REMARK.match(line))


def _delimited(lines: Sequence[str], layout: Layout, faults: Faults) -> Iterator[tuple[int, list[str]]]:
    # The empty line at the end is swallowed only by a quote that is never closed.
    source = islice([*lines, ""], layout.first_line, None)
    reader = csv.reader(source, delimiter=layout.separator, skipinitialspace=True)
    index = layout.first_line
    try:
        for cells in reader:
            start, index = index, layout.first_line + reader.line_num
            if start < len(lines) < index:
                faults.add(f"Line {start + 1}, column {len(cells)}", "A quote is opened and never closed.")
            elif cells and not _is_no_row(lines[start], layout):
                yield start + 1, cells
    except csv.Error as error:
        faults.add(f"Line {index + 1}", f"The row cannot be read ({error}). Is a quote left open?")


def _printed(lines: Sequence[str], layout: Layout, faults: Faults) -> Iterator[tuple[int, list[str]]]:
    """Rows that a SQL client printed in columns. Nothing is quoted, so a value may hold the separator."""
    for number, line in enumerate(islice(lines, layout.first_line, None), layout.first_line + 1):
        if _is_no_row(line, layout):
            continue
        if layout.separator != " " and len(cells := line.split(layout.separator)) == len(layout.names):
            yield number, cells
        elif all(line[end : end + 1] in layout.separator + " \r\n" for _, end in layout.spans):
            yield number, [line[start:end] for start, end in layout.spans]
        else:
            faults.add(f"Line {number}", "The row does not line up with the header. Export the table as CSV.")
