"""What came of a run."""

from typing import Any, NamedTuple

from jobs.domain.states import Reason

LONGEST_ERROR = 64_000
LONGEST_RETURN_TEXT = 2000

_RESERVED = (
    "missing object",
    "datatype error",
    "deadlock victim",
    "permission error",
    "syntax error",
    "miscellaneous user error",
    "resource error",
    "non-fatal internal problem",
    "system limit reached",
    "fatal internal inconsistency",
    "fatal internal inconsistency",
    "corrupt table or index",
    "corrupt database",
    "hardware error",
)


class Result(NamedTuple):
    reason: str | None = None  # None for a success.
    value: int | None = None
    text: str | None = None  # A return value that is not an integer.
    error: str | None = None
    cpu: float | None = None
    memory: int | None = None  # Peak, in KiB.


def judge_return(value: Any) -> tuple[str | None, int | None, str | None, str | None]:
    """The first four fields of a Result, for what a command returned."""
    if value is None:
        return None, None, None, None
    if value is False:
        return Reason.NEGATIVE.value, None, "False", "The command returned False."
    if isinstance(value, int) and value is not True:
        number, text = (int(value), None) if value.bit_length() < 64 else (None, f"{value:d}")
        if value < 0:
            return Reason.NEGATIVE.value, number, text, f"The command returned {value:d}."
        return None, number, text, None
    return None, None, str(value), None


def reserved_meaning(value: int | None) -> str | None:
    """What a stored procedure's negative result conventionally means."""
    if value is None or not -99 <= value < 0:
        return None
    return _RESERVED[-value - 1] if -value <= len(_RESERVED) else "reserved"
