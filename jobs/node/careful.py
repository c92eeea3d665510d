"""The endings and starts that cannot go in the plain cycle, and are stored under lock instead."""

import math
import time
from collections.abc import Iterable

from django.db import Error

from jobs.node.slots import Slots
from jobs.store.cycle.contention import is_contention
from jobs.store.cycle.protocol import Contended, Engine, Taker
from jobs.store.endings import Ending, Start
from jobs.store.finishing import finish
from jobs.store.starting import start_carefully

RETRY_LOCKED_AFTER = 0.05


class Careful:
    def __init__(self, slots: Slots) -> None:
        self._slots = slots
        self._suspect: set[int] = set()  # Jobs that were edited or locked when we last tried.
        self._retry_at = 0.0

    def next_due(self) -> float:
        """When there is next an ending or start to store, of either kind."""
        slots = self._slots
        if not (slots.starts or slots.endings):
            return math.inf
        is_all_suspect = self._suspect and {*slots.starts, *_job_ids(slots.endings)} <= self._suspect
        return self._retry_at if is_all_suspect else 0.0

    def suspect(self, changes: Iterable[Ending | Start]) -> None:
        self._suspect |= _job_ids(changes)

    def sort_out(self, engine: Engine, taker: Taker) -> tuple[list[Ending], list[Start], bool]:
        """Store what needs locks. Returns the plain endings and starts, and whether there were others."""
        slots, suspect = self._slots, self._suspect
        approved = slots.approved()
        endings = [each for each in slots.endings if each.is_plain and each.claim.job.id not in suspect]
        starts = [each for each in approved if not each.claim.job.group and each.claim.job.id not in suspect]
        if len(endings) == len(slots.endings) and len(starts) == len(approved):
            return endings, starts, False
        left_out = _job_ids([*endings, *starts]) | (suspect if time.monotonic() < self._retry_at else set())
        wary_endings = [each for each in slots.endings if each.claim.job.id not in left_out]
        wary_starts = [each for each in approved if each.claim.job.id not in left_out]
        tried = _job_ids([*wary_endings, *wary_starts])
        suspect |= tried
        try:
            self._finish(engine, taker, wary_endings)
            self._start(engine, taker, wary_starts)
        except (Contended, Error) as error:
            if not is_contention(error):
                raise
        if suspect & tried:
            self._retry_at = time.monotonic() + RETRY_LOCKED_AFTER
        return endings, starts, bool(tried)

    def _finish(self, engine: Engine, taker: Taker, endings: list[Ending]) -> None:
        if endings:
            done = _job_ids(endings) - _job_ids(finish(engine, taker, endings))
            self._slots.stored(done)
            self._suspect -= done

    def _start(self, engine: Engine, taker: Taker, starts: list[Start]) -> None:
        if starts:
            claims, locked = start_carefully(engine, taker, starts)
            done = _job_ids(starts) - locked
            self._suspect -= done
            for job_id in done - {claim.job.id for claim in claims}:
                self._slots.given_back(job_id)
            for claim in claims:
                self._slots.started(claim)


def _job_ids(changes: Iterable[Ending | Start]) -> set[int]:
    return {each.claim.job.id for each in changes}
