import math
import mmap

from jobs.node.system import lease_time


class Lease:
    """Until when this node may run jobs. In shared memory, so the keeper and workers need not be told."""

    def __init__(self) -> None:
        self._shared = memoryview(mmap.mmap(-1, 16)).cast("d")
        self._shared[0] = math.inf

    def renew(self, node_id: int, until: float) -> None:
        """`until` counts from when the acknowledged heartbeat was sent, on the lease clock."""
        self._shared[0], self._shared[1] = until, node_id

    def give_up(self) -> None:
        """The node has left in good order, so the keeper has nothing to settle."""
        self._shared[1] = 0

    @property
    def node_id(self) -> int:
        return int(self._shared[1])

    @property
    def remaining(self) -> float:
        return self._shared[0] - lease_time()
