"""How a taken SCHACTIVE row is given up, and what comes next for its job."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from jobs.domain.results import Result
from jobs.domain.states import Reason
from jobs.domain.turns import Rules, Turn, following_turn, retry_turn
from jobs.models import Health, RunChunk
from jobs.store.cycle.protocol import Step
from jobs.store.facts import Claim, Row
from jobs.store.output import Piece, save_output
from jobs.store.rows import upsert_rows


@dataclass(slots=True)
class Ending:
    """A run's result; or, with none, a turn that is `passed` over or else given back to wait again."""

    claim: Claim
    at: datetime
    result: Result | None = None
    output: Sequence[Piece] = ()
    passed: bool = False
    declined: bool = False  # Its check said no.
    check_failed: bool = False  # The result is the check's.
    dropped: int = 0
    blocked_by: str | None = None

    @property
    def is_plain(self) -> bool:
        """Whether the claim alone says all that follows from it."""
        return not self.claim.row.careful and (self.result.reason is None if self.result else self.passed)

    def next_turn(self, rules: Rules, turn: Turn, *, may_retry: bool = True) -> tuple[Turn | None, int]:
        """The job's next turn, and how many due times are dropped on the way."""
        if self.result and self.result.reason not in (None, Reason.KILLED) and may_retry:
            failed = turn._replace(checked=not self.check_failed)
            if retry := retry_turn(rules, failed, self.claim.row.run_id or 0, self.at):
                return retry, 0
        # When a lost run really ended is unknown, so the time since counts as downtime.
        is_lost = self.result and self.result.reason == Reason.LOST
        return following_turn(rules, turn, turn.due if is_lost else self.at)

    def add_to(self, step: Step, row: Row, values: dict[str, Any] | None, *, ends_job: bool) -> None:
        stored: dict[str, Any] = {"id": row.id, "version": row.version, "run": row.run_id, "ended": self.at}
        if result := self.result:
            stored["cpu"], stored["memory"] = result.cpu, result.memory
            if result[:3] != (None, None, None):
                stored["reason"], stored["value"], stored["text"] = result[:3]
        if values is None:
            stored["ends_job"] = ends_job
            step.removals.append(stored)
        else:
            stored["next"] = values
            step.advances.append(stored)


@dataclass(slots=True)
class Start:
    """A taken row that the policy and the check have let through. Its claim has the caught-up turn."""

    claim: Claim
    dropped: int = 0

    def add_to(self, step: Step) -> None:
        row = self.claim.row
        step.starts.append(
            {
                "id": row.id,
                "version": row.version,
                "due": row.due,
                "start": row.start,
                "upcoming": row.upcoming,
            }
        )


def save_notes(endings: Sequence[Ending], dropped: dict[int, int]) -> None:
    """Store output, a check's refusals, and the number of dropped times by job."""
    save_output(
        RunChunk,
        {each.claim.row.run_id: each.output for each in endings if each.output and each.claim.row.run_id},
    )
    declined = [{"job_id": each.claim.job.id, "declined": each.at} for each in endings if each.declined]
    upsert_rows(Health, ["job_id"], declined)
    upsert_rows(
        Health, ["job_id"], [{"job_id": job, "dropped": count} for job, count in dropped.items()], ["dropped"]
    )
