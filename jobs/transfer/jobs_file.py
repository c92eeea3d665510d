"""Parsing a jobs file, as far as its shape."""

import re
import tomllib
import unicodedata
from typing import Any

from jobs.domain.spellings import did_you_mean
from jobs.transfer.files import BadFile, Fault, Faults
from jobs.transfer.toml_text import Places

_SECTIONS = ("jobs", "calendars", "stores", "members")


class JobsFile:
    def __init__(self, data: bytes) -> None:
        try:
            text = data.decode("utf-8-sig")
            document = tomllib.loads(text)
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise BadFile(
                [Fault(f"Line {line}", "This is not UTF-8. Save the file as UTF-8, as TOML must be.")]
            ) from None
        except (ValueError, RecursionError) as error:
            raise BadFile([_syntax_fault(str(error), text)]) from None
        if not text.strip():  # As a failed export leaves. Pruning to it would delete the whole set.
            raise BadFile([Fault("", "The file is empty.")])
        self.places = Places(text)
        self.job_set = document.pop("set", None)
        self.sections: dict[str, dict[str, dict[str, Any]]] = {name: {} for name in _SECTIONS}
        faults = Faults()
        for section, tables in document.items():
            if section not in _SECTIONS:
                hint = did_you_mean(section, (*_SECTIONS, "set")) or " Begin each job with [jobs.NAME]."
                faults.add(section, f"A jobs file has no such section.{hint}")
            elif not isinstance(tables, dict) or not all(isinstance(each, dict) for each in tables.values()):
                faults.add(section, f"Begin each of them with a line such as [{section}.NAME].")
            else:
                self.sections[section] = tables
        faults.stop_if_any()


def _syntax_fault(message: str, text: str) -> Fault:
    match = re.fullmatch(r"(.*) \(at (line (\d+), column (\d+))\)", message, re.DOTALL)
    if not match:
        return Fault("", f"This is not valid TOML: {message}.")
    problem, place, line, column = match.groups()
    found = text.replace("\r\n", "\n").split("\n")[int(line) - 1][int(column) - 1 :][:1]
    hint = ""
    if found == "\r":
        hint = " Save the file with LF or CRLF line ends."
    elif not found.isascii():
        hint = f" There is a {unicodedata.name(found, 'character').lower()}. Use plain blanks and quotes."
    elif problem.startswith(("Invalid value", "Expected newline")):
        hint = ' Text needs quotes, as in "15m".'
    return Fault(place.capitalize(), f"{problem}.{hint}")
