"""What the operator has listed in the settings: built-in commands reach nothing else."""

from collections.abc import Callable, Collection

from jobs.conf import PREFIX, config
from jobs.domain.errors import Invalid
from jobs.domain.spellings import did_you_mean


def needs(setting: str, example: str) -> Callable[[], str | None]:
    """A command's `disabled`, for as long as a setting is empty."""
    remedy = (
        f"This command is not enabled. Set {PREFIX}{setting.upper()}={example} "
        "for the console and the nodes, and restart them."
    )
    return lambda: None if getattr(config(), setting) else remedy


def require_listed(parameter: str, name: str, setting: str) -> None:
    listed: Collection[str] = getattr(config(), setting)
    if name not in listed:
        hint = did_you_mean(name, listed) or f" It lists: {', '.join(listed)}."
        raise bad(parameter, f"{PREFIX}{setting.upper()} does not list {name!r:.100}.{hint}")


def bad(parameter: str, message: str) -> Invalid:
    return Invalid({f"params.{parameter}": f"Parameter {parameter}: {message}"})
