"""What a node hands an engine, and what it gets back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple, Protocol, TypedDict

from jobs.models import NextRun
from jobs.store.facts import CLAIMED_FIELDS, Claim, JobFacts, Row
from jobs.store.rows import columns
from jobs.store.transactions import Wake

# The fields of a waiting SCHACTIVE row, all of which a finished run's successor sets.
WAITING_FIELDS = tuple(name for name in columns(NextRun) if name not in ("id", "job_id", "version"))
RESULT_FIELDS = ("ended", "reason", "value", "text", "cpu", "memory")


class Contended(Exception):
    """A row changed since it was read, or someone has it locked. Nothing was stored."""


class Fenced(Exception):
    """This node's identity was ended or fenced off. Nothing was stored."""


class Want(TypedDict):
    """Runs wanted from one lane. Lanes that share a `queue` share its `most`."""

    route: str
    priority: int
    start: datetime  # Look from this start and id on: rows before are known to be gone.
    id: int
    queue: str
    most: int


class Head(NamedTuple):
    """The first waiting run of a route and priority."""

    route: str
    priority: int
    start: datetime


@dataclass(slots=True)
class Step:
    """Each row has the `id` of a taken SCHACTIVE row, and the `version` that it must still have."""

    # With `run` (or None) and any of RESULT_FIELDS; removals with `ends_job`, advances with `next`.
    removals: list[dict[str, Any]] = field(default_factory=list)
    advances: list[dict[str, Any]] = field(default_factory=list)
    starts: list[dict[str, Any]] = field(default_factory=list)  # With `due`, `start` and `upcoming`.
    wants: list[Want] = field(default_factory=list)


class Taker(NamedTuple):
    node_id: int
    epoch: int
    ticket: int  # Tells this step's claims from the same node's earlier claims of the same rows.
    lead: float  # Runs due within this many seconds are taken too.


class Engine(Protocol):
    def cycle(self, step: Step, taker: Taker | None) -> list[Claim]:
        """Store the step, all or nothing, and return the rows that it started or took.

        A taken row starts at once unless it is past `fresh_until`. Recovery passes no taker.
        """

    def survey(self, node_id: int, routes: Sequence[str]) -> tuple[datetime, list[Head]]:
        """The database's time, and the head of each lane among the commands that the node knows."""

    def listen(self, await_answer: Callable[[], object]) -> int | None:
        """Start hearing of changes. Returns a descriptor that turns readable then; with None, ask often.

        From now on, a call waits for the server in `await_answer`, which returns once that is readable.
        """

    def news(self, *, read: bool) -> set[Wake | Head]:
        """What was heard since the last call. Only with `read` does it look for more."""


def claim_from(values: Sequence[Any]) -> Claim:
    split = len(CLAIMED_FIELDS)
    return Claim(Row(*values[:split]), JobFacts._make(values[split:]))
