"""What applying a jobs file did, or would do."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from jobs.transfer.toml_text import toml_value

_SIGNS = {"add": "+", "change": "~", "delete": "-"}


class Change(NamedTuple):
    action: Literal["add", "change", "delete"]
    kind: str  # job, calendar, store or member.
    name: str
    old: Mapping[str, Any]
    new: Mapping[str, Any]  # None is a key that goes back to its default.

    def lines(self) -> Iterator[str]:
        yield f"{_SIGNS[self.action]} {self.kind} {self.name}"
        for key, value in self.new.items():
            was = f"{_shown(self.old.get(key))} -> " if self.action == "change" and self.old else ""
            yield f"    {key}: {was}{_shown(value)}"


@dataclass
class Difference:
    changes: list[Change] = field(default_factory=list)
    unchanged: int = 0
    kept: list[str] = field(default_factory=list)  # The set's jobs that the file lacks, when not pruning.
    warnings: dict[str, list[str]] = field(default_factory=dict)  # The names that each is about.

    def warn(self, message: str, *names: str) -> None:
        self.warnings.setdefault(message, []).extend(names)

    def count(self, action: str) -> int:
        return sum(change.action == action for change in self.changes)


def _shown(value: Any) -> str:
    return "(default)" if value is None else toml_value(value)
