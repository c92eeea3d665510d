"""Errors whose message is written for the user."""


class SchedulerError(Exception):
    """The base of every error that an interface should show instead of a traceback."""


class Refused(SchedulerError, ValueError):
    """The request is understood, but cannot be done as things stand."""


class Invalid(Refused):
    """Values are wrong. `errors` has a message for each argument; `index` is the place in a batch."""

    def __init__(self, errors: dict[str, str], index: int | None = None) -> None:
        super().__init__(errors, index)
        self.errors = errors
        self.index = index

    def __str__(self) -> str:
        place = "" if self.index is None else f"Job {self.index + 1}: "
        return place + " ".join(f"{name}: {message}" for name, message in self.errors.items())


class Stale(Refused):
    """Someone else changed the thing after the caller looked at it."""


class Forbidden(Refused):
    """The actor's role does not allow it."""


class NotFound(SchedulerError, LookupError):
    """It does not exist, or the actor may not know that it does."""


class BadSchedule(SchedulerError, ValueError):
    """A cron line, zone or calendar that cannot work."""


class RunFailed(SchedulerError):
    """Fails a run with this message alone, and no traceback."""
