"""Everything that the subcommands print. No user's text reaches the terminal with a control code in it."""

import json
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from django.core.management.base import OutputWrapper
from django.utils.timezone import get_default_timezone

_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOURS = re.compile(r"\x1b\[[\d;]*m")
_WIDEST_CELL = 66
_MOST_PLACES = 5


def harmless(text: str) -> str:
    """The text with its control codes spelt out. Colours are dropped."""
    text = _COLOURS.sub("", text.replace("\r\n", "\n"))
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def shown(value: Any) -> str:
    """A value on one line."""
    if isinstance(value, datetime):
        is_usual = 1 < value.year < 9999  # Others could overflow.
        return f"{value.astimezone(get_default_timezone()) if is_usual else value:%Y-%m-%d %H:%M:%S %Z}"
    if isinstance(value, list):
        return ", ".join(map(shown, value))
    return "" if value is None else " ".join(harmless(str(value)).split())


def iso(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat()


class Terminal:
    def __init__(self, out: OutputWrapper, errors: OutputWrapper, wants_json: bool) -> None:
        self.out, self.errors, self.wants_json = out, errors, wants_json
        self._next_progress = time.monotonic() + 1
        self._progress_is_open = False

    def result(self, data: Any, lines: str | Iterable[str]) -> None:
        """Print `data` with --json, and else `lines`."""
        self.end_progress()
        if self.wants_json:
            self.out.write(json.dumps(data, default=lambda v: iso(v) if isinstance(v, datetime) else str(v)))
            return
        for line in [lines] if isinstance(lines, str) else lines:
            self.out.write(harmless(line) + "\n")

    def note(self, text: str) -> None:
        """Say something that is no part of the result."""
        self.end_progress()
        self.errors.write(harmless(text), style_func=str)

    def warn(self, warnings: Mapping[str, Sequence[str]]) -> None:
        for message, places in warnings.items():
            more = f" and {len(places) - _MOST_PLACES:,} more" if len(places) > _MOST_PLACES else ""
            where = f" ({', '.join(places[:_MOST_PLACES])}{more})" if places else ""
            self.note(f"Warning: {message}{where}")

    def progress(self, stage: str, done: int, total: int) -> None:
        """Silent for the first second; then one line that rewrites itself, or in a log a line every 5 s."""
        if (now := time.monotonic()) >= self._next_progress:
            line = f"{stage}: {done:,} of {total:,}"
            self._progress_is_open = self.errors.isatty()
            self._next_progress = now + (0.2 if self._progress_is_open else 5)
            self.errors.write(f"\r\x1b[K{line}" if self._progress_is_open else f"{line}\n", str, ending="")
            self.errors.flush()

    def end_progress(self) -> None:
        if self._progress_is_open:
            self.errors.write("\r\x1b[K", str, ending="")
            self._progress_is_open = False


def table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterable[str]:
    """Aligned lines. A column that is empty throughout is left out, and only the last is never cut."""
    cells = [[*(_cut(shown(value)) for value in row[:-1]), shown(row[-1])] for row in rows]
    used = [index for index in range(len(headings)) if any(row[index] for row in cells)]
    widths = {index: max(len(row[index]) for row in (headings, *cells)) for index in used}
    for row in (headings, *cells) if cells else ():
        yield "  ".join(row[index].ljust(width) for index, width in widths.items()).rstrip()


def _cut(text: str) -> str:
    return text if len(text) <= _WIDEST_CELL else f"{text[: _WIDEST_CELL - 1]}…"
