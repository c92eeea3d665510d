"""The Run that a command or check is called with."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime

from jobs.domain.states import SITE_MEMBER, SITE_STORE

Params = dict[str, str | list[str]]


@dataclass(slots=True)
class Run:
    """The attempt that a command or check is called for."""

    job_id: int = 0
    run_id: int = 0  # 0 in a check, which comes before the run exists.
    due: datetime = field(default_factory=lambda: datetime.now(UTC))
    attempt: int = 1
    store_id: int = SITE_STORE
    member_id: int = SITE_MEMBER
    params: Params = field(default_factory=dict)
    on_progress: Callable[[float | None, str], None] | None = field(default=None, repr=False)

    def progress(self, fraction: float | None, message: str = "") -> None:
        """Tell the console how far the run is, from 0 to 1, or None if that is unknown."""
        if self.on_progress:
            self.on_progress(None if fraction is None else max(0.0, min(1.0, float(fraction))), str(message))


current_run: ContextVar[Run | None] = ContextVar("current_run", default=None)
