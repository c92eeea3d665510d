"""The file in which jobs note their starts."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from benchmarks.errors import TrialFailed
from benchmarks.job import START


class Starts:
    def __init__(self, path: Path) -> None:
        self.path = path
        path.touch()

    def count(self) -> int:
        return self.path.stat().st_size // START.size

    def by_key(self) -> dict[int, list[float]]:
        moments = defaultdict(list)
        for key, moment in START.iter_unpack(self.path.read_bytes()):
            moments[key].append(moment)
        return moments

    def exactly_once(self, keys: Iterable[int]) -> dict[int, float]:
        """Each job's start, provided that these jobs and no others started, once each."""
        moments = self.by_key()
        started = Counter({key: len(times) for key, times in moments.items()})
        expected = Counter(keys)
        if started != expected:
            missing, extra = (expected - started).total(), (started - expected).total()
            raise TrialFailed(f"{missing} jobs never started, and {extra} starts were repeats or not due.")
        return {key: max(times) for key, times in moments.items()}
