from dataclasses import dataclass, field

from jobs.domain.results import Result
from jobs.node.capture import Capture
from jobs.node.wire import Order
from jobs.store.facts import JobFacts, Row
from jobs.store.output import Piece

_NO_ORDER = Order(False, "", None, 0, 0, 0.0, 0, 0, "", 0, 0.0)


@dataclass(slots=True, eq=False)
class Task:
    """What occupies one slot: a taken row on its way through check, start and run; or a broadcast."""

    job: JobFacts
    row: Row | None  # None for a broadcast.
    pool: str
    run_id: int | None
    dropped: int = 0
    began: float = 0.0  # These three are on the monotonic clock.
    deadline: float | None = None
    ended: float = 0.0
    order: Order = _NO_ORDER  # Its check at first, if it has one; then its command.
    seconds: float = 0.0
    had_new_worker: bool = False
    stopped: Result | None = None  # Why we ended it; this overrides whatever the job then returns.
    result: Result | None = None
    capture: Capture | None = None
    unsaved: list[Piece] = field(default_factory=list)
    progress: tuple[float | None, str] | None = None
    saved_figures: dict[str, object] | None = None
    peak: int = 0

    def take_output(self, *, final: bool = False) -> list[Piece]:
        """Output that is not known to be saved. While saving fails, the rest waits in its bounded capture."""
        if self.capture and (final or not self.unsaved):
            self.unsaved += self.capture.take(final=final)
        return self.unsaved
