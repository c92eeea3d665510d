"""Saving what running jobs print and report."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from jobs.domain.letters import OUTPUT_END
from jobs.domain.states import RUNNING_STATES
from jobs.models import BroadcastChunk, BroadcastRun, Run, RunChunk
from jobs.reports.output import join_chunks
from jobs.store.rows import insert_rows, select_rows, update_rows
from jobs.store.transactions import writing

KEPT_AT_EACH_END = 512 * 1024


class Piece(NamedTuple):
    position: int
    until: int
    text: str


class Live(NamedTuple):
    """A running job's figures so far, and its output since they were last saved."""

    figures: dict[str, Any]
    output: Sequence[Piece]


def save_output(model: Any, output: Mapping[int, Sequence[Piece]]) -> None:
    """Add pieces by run id, and drop those that are now neither at a run's start nor at its end."""
    rows = [{"run_id": run_id, **piece._asdict()} for run_id, pieces in output.items() for piece in pieces]
    insert_rows(model, rows, on_conflict="ON CONFLICT DO NOTHING")
    for run_id, pieces in output.items():
        if pieces and (end_begins := pieces[-1].until - KEPT_AT_EACH_END) > KEPT_AT_EACH_END:
            model.objects.filter(
                run_id=run_id, position__gte=KEPT_AT_EACH_END, until__lte=end_begins
            ).delete()


def save_live(live: Mapping[int, Live], *, of_broadcasts: bool) -> list[int]:
    """Returns the runs that were saved. One that someone has locked is left for next time."""
    model: Any = BroadcastRun if of_broadcasts else Run
    with writing(impatient=True):
        running = model.objects.select_for_update(skip_locked=True).filter(
            id__in=live, state__in=RUNNING_STATES
        )
        ids = list(running.values_list("id", flat=True))
        update_rows(model, [{"id": run_id, **live[run_id].figures} for run_id in ids])
        save_output(
            BroadcastChunk if of_broadcasts else RunChunk, {run_id: live[run_id].output for run_id in ids}
        )
        return ids


def output_ends(model: Any, run_ids: Collection[int], most: int = OUTPUT_END) -> dict[int, str]:
    """The last `most` characters that each run printed."""
    pieces = defaultdict(list)
    for run_id, *piece in sorted(select_rows(model, ("run_id", *Piece._fields), "run_id", run_ids)):
        pieces[run_id].append(piece)
    texts = {run_id: join_chunks(each)[0] for run_id, each in pieces.items()}
    return {run_id: text if len(text) <= most else "…" + text[-most:] for run_id, text in texts.items()}
