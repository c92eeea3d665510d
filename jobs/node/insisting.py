import time
from collections.abc import Callable
from typing import TypeVar

from django.db import Error

from jobs.store.cycle.contention import is_contention

_SECONDS = 10
Answer = TypeVar("Answer")


def insist(write: Callable[[], Answer]) -> Answer:
    """A node's writes give way to any lock. Joining and leaving have no next pass, so they try again here."""
    deadline = time.monotonic() + _SECONDS
    while True:
        try:
            return write()
        except Error as error:
            if not is_contention(error) or time.monotonic() > deadline:
                raise
