"""Triggers, written once and spelled for each database.

They run as the scheduler's own writes, so one trigger's statements never look hand-written to another.
"""

from dataclasses import dataclass

from jobs.store.transactions import BY_HAND, MARK, UNMARK, Wake, notify_sql

PREFIX = "sch_t_"


@dataclass(frozen=True)
class Refuse:
    """Fails the user's statement."""

    condition: str
    message: str


@dataclass(frozen=True)
class SkipRow:
    """In a BEFORE trigger, as its last step: leaves the row out of the user's statement, without an error."""

    condition: str = "TRUE"


@dataclass(frozen=True)
class Trigger:
    name: str
    table: str
    event: str  # Such as AFTER INSERT.
    steps: tuple[str | Refuse | SkipRow, ...]
    when: str = ""
    by_hand: bool = True  # Fires only for SQL that is not the scheduler's.

    def create(self, vendor: str) -> list[str]:
        name = f"{PREFIX}{self.table}_{self.name}"
        conditions = [f"({each})" for each in (self.by_hand and BY_HAND[vendor], self.when) if each]
        body = ";\n".join(self._statements(vendor))
        # PostgreSQL parses WHEN anew for each of the nodes' statements, so it is kept short.
        if vendor == "postgresql" and len(conditions) > 1:
            body = f"IF {conditions.pop()} THEN {body}; END IF"
        each = "STATEMENT" if "TRUNCATE" in self.event else "ROW"
        head = f"CREATE TRIGGER {name} {self.event} ON {self.table} FOR EACH {each}"
        head += f" WHEN ({' AND '.join(conditions)})" if conditions else ""
        if vendor == "sqlite":
            return [f"{head} BEGIN\n{body};\nEND"]
        row = "OLD" if "DELETE" in self.event else "NEW"
        return [
            f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT "
            f"AS $$ BEGIN\n{body};\nRETURN {row};\nEND $$",
            f"{head} EXECUTE FUNCTION {name}()",
        ]

    def _statements(self, vendor: str) -> list[str]:
        steps = [step for step in self.steps if not isinstance(step, SkipRow)]
        if self.by_hand and vendor == "sqlite":
            steps = [MARK[vendor], *steps, UNMARK[vendor]]
        elif self.by_hand:
            steps = [
                f"PERFORM {MARK[vendor]}",
                *steps,
                f"PERFORM {UNMARK[vendor]}, {notify_sql(Wake.ORDERS)}",
            ]
        return [
            _spell(step, vendor)
            for step in (*steps, *(step for step in self.steps if isinstance(step, SkipRow)))
        ]


def _spell(step: str | Refuse | SkipRow, vendor: str) -> str:
    if isinstance(step, str):
        return step
    if vendor == "sqlite":
        action = f"RAISE(ABORT, '{step.message}')" if isinstance(step, Refuse) else "RAISE(IGNORE)"
        return f"SELECT {action} WHERE {step.condition}"
    action = (
        f"RAISE check_violation USING MESSAGE = '{step.message}'"
        if isinstance(step, Refuse)
        else "RETURN NULL"
    )
    return f"IF {step.condition} THEN {action}; END IF"
