"""Reading a run's captured output."""

from collections.abc import Iterable

from jobs.models import BroadcastRun, Run


def join_chunks(chunks: Iterable[tuple[int, int, str]], after: int = 0) -> tuple[str, int]:
    """The text of (position, until, text) pieces with a note in each gap, and the position it ends at."""
    parts = []
    for position, until, text in chunks:
        if position > after:
            parts.append(f"\n[… {position - after:,} bytes of output dropped …]\n")
        parts.append(text)
        after = until
    return "".join(parts), after


def read_output(run: Run | BroadcastRun, after: int = 0) -> tuple[str, int]:
    """Output from position `after` on, and the position to pass next time to follow it."""
    chunks = run.chunks.filter(position__gte=after).order_by("position")
    return join_chunks(chunks.values_list("position", "until", "text"), after)
