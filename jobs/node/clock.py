import time
from datetime import UTC, datetime

_MOST_DRIFT = 200e-6


class Clock:
    """The database's clock, read off the monotonic one. It errs only on the slow side, so no run is early."""

    def __init__(self) -> None:
        self._offset = float("-inf")
        self._synced = 0.0

    def sync(self, asked: float, answer: datetime) -> None:
        """`answer` was read between the monotonic time `asked` and now."""
        heard, stamp = time.monotonic(), answer.timestamp()
        known = self._offset - (heard - self._synced) * _MOST_DRIFT
        has_stepped_back = known > stamp - asked
        self._offset = stamp - heard if has_stepped_back else max(known, stamp - heard)
        self._synced = heard

    def at(self, monotonic: float) -> datetime:
        return datetime.fromtimestamp(monotonic + self._offset, UTC)

    def now(self) -> datetime:
        return self.at(time.monotonic())

    def monotonic(self, moment: datetime) -> float:
        return moment.timestamp() - self._offset
