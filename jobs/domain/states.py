"""The codes stored in the tables."""

from enum import IntEnum, StrEnum

SITE_STORE = 0
SITE_MEMBER = -1000
DEFAULT_POOL = "default"
BROADCAST_POOL = "broadcast"
EVERY_NODE_COMMAND = "AddBroadcastJob"
DEFAULT_PRIORITY = 5
TOP_PRIORITY = 10
RUN_NOW_PRIORITY = 11
DEFAULT_LATE_SECONDS = 900
DEFAULT_STUCK_SECONDS = 600


class JobStatus(StrEnum):
    ACTIVE = "A"
    INITIAL = "I"  # WCS's "runs at its preferred start", which is the same as ACTIVE here.
    ENDED = "C"
    NOT_CONFIGURED = "N"
    DELETED = "D"
    PAUSED = "P"


ACTIVE_STATUSES = (JobStatus.ACTIVE, JobStatus.INITIAL)
PLANNED_STATUSES = (*ACTIVE_STATUSES, JobStatus.PAUSED)


class RunState(StrEnum):
    AWAITING_CHECK = "W"
    WAITING = "I"
    AWAITING_RETRY = "IF"
    RUNNING = "R"
    RETRYING = "RF"
    COMPLETED = "C"
    FAILED = "CF"


RUNNING_STATES = (RunState.RUNNING, RunState.RETRYING)


class Reason(StrEnum):
    """Why a run failed."""

    ERROR = "error"
    NEGATIVE = "negative"
    TIMEOUT = "timeout"
    KILLED = "killed"
    CRASHED = "crashed"
    LOST = "lost"


class Policy(IntEnum):
    """What happens to due times that were missed."""

    ONCE = 0
    ALL = 1
    SKIP = 2

    @property
    def label(self) -> str:
        return ("Run only once", "Recover all missed runs", "Skip")[self]


class When(StrEnum):
    """What a job that runs after others waits for."""

    SUCCESS = "success"
    FAILURE = "failure"
