"""Starting taken rows under lock: those of an exclusive group, and any that may have been edited."""

from collections.abc import Sequence
from typing import NamedTuple

from jobs.models import ExclusiveGroup
from jobs.store.cycle.protocol import Engine, Step, Taker
from jobs.store.endings import Ending, Start, save_notes
from jobs.store.facts import Claim
from jobs.store.finishing import finish, lock_owned
from jobs.store.groups import lock_free_groups
from jobs.store.rows import update_rows
from jobs.store.transactions import writing


class Started(NamedTuple):
    claims: list[Claim]
    locked: set[int]  # Jobs to try again later. Any other was given back.


def start_carefully(engine: Engine, taker: Taker, starts: Sequence[Start]) -> Started:
    with writing(impatient=True) as now:
        owned, locked = lock_owned([start.claim for start in starts], taker.node_id)
        free = lock_free_groups({each.job.group for each in owned.values() if each.job.group})
        step, given_back, dropped = Step(), [], dict[int, int]()
        for start in sorted(starts, key=lambda start: (-start.claim.row.priority, start.claim.row.start)):
            row, job = start.claim
            if job.id not in owned:
                continue
            if owned[job.id].row.version != row.version:
                given_back.append(Ending(start.claim, now))
            elif job.group and job.group not in free:
                given_back.append(Ending(start.claim, now, blocked_by=job.group))
            else:
                free.discard(job.group or "")
                start.add_to(step)
                dropped |= {job.id: start.dropped} if start.dropped else {}
        claims = engine.cycle(step, taker) if step.starts else []
        update_rows(
            ExclusiveGroup, [{"name": job.group, "run_id": row.run_id} for row, job in claims if job.group]
        )
        save_notes((), dropped)
        if given_back:
            finish(engine, taker, given_back)
        return Started(claims, locked)
