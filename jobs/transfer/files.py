"""What reading any file of jobs shares: the size limit, and faults that say where they are."""

import os
from collections.abc import Callable, Sequence
from typing import IO, NamedTuple

from jobs.domain.errors import Refused
from jobs.domain.spellings import count_of

LARGEST_FILE = 50_000_000
MOST_FAULTS = 20

Progress = Callable[[str, int, int], None]  # A stage's name, how much of it is done, and its size.


def silent(stage: str, done: int, total: int) -> None:
    """The Progress of a caller that shows none."""


class Fault(NamedTuple):
    place: str  # Such as "Line 3, column SCCSTART".
    message: str

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if self.place else self.message


class BadFile(Refused):
    """The file cannot be used, and nothing of it was."""

    def __init__(self, faults: Sequence[Fault]) -> None:
        super().__init__(faults)
        self.faults = list(faults[:MOST_FAULTS])

    @property
    def summary(self) -> str:
        if len(self.faults) == MOST_FAULTS:
            return f"Nothing was changed. These are the first {MOST_FAULTS} errors."
        return f"Nothing was changed, because of {count_of(len(self.faults), 'error')}."

    def __str__(self) -> str:
        return "\n".join([self.summary, *map(str, self.faults)])


class Faults(list[Fault]):
    """Gathers faults, so that one attempt shows many, and gives up at MOST_FAULTS."""

    def add(self, place: str, message: str) -> None:
        self.append(Fault(place, message))
        if len(self) >= MOST_FAULTS:
            raise BadFile(self)

    def stop_if_any(self) -> None:
        if self:
            raise BadFile(self)


def require_size(size: int) -> None:
    if size > LARGEST_FILE:
        raise Refused(f"The file is over the limit of {LARGEST_FILE // 10**6} MB. Split it into parts.")


def read_bytes(file: IO[bytes]) -> bytes:
    if file.seekable():
        require_size(file.seek(0, os.SEEK_END))
        file.seek(0)
    data = file.read(LARGEST_FILE + 1)
    require_size(len(data))
    return data
