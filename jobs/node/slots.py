"""The life of a task in its slot: policy, check, start, run, and the ending that is then to be stored."""

import logging
import math
import time
from collections import Counter
from collections.abc import Container, Mapping

from jobs.domain.errors import BadSchedule
from jobs.domain.results import Result
from jobs.domain.spellings import duration_in_words
from jobs.domain.states import BROADCAST_POOL, Reason
from jobs.domain.turns import catch_up
from jobs.node.crew import Crew
from jobs.node.feeder import Feeder
from jobs.node.system import most_workers
from jobs.node.tasks import Task
from jobs.node.wire import Order
from jobs.reports.clock import Clock
from jobs.store.broadcasts import Delivery
from jobs.store.endings import Ending, Start
from jobs.store.facts import Claim, rules_of
from jobs.store.plans import check_to_call

CHECK_SECONDS = 30
MEASURED_ELSEWHERE = "StoredProcedure"  # Its work is done in a server that does not report it.
logger = logging.getLogger("jobs.runs")


class Slots:
    """Turns claims into work for the crew, and the crew's results into `starts` and `endings`."""

    def __init__(self, crew: Crew, clock: Clock) -> None:
        self.sizes: Mapping[str, int] = {}
        self.store_names: Mapping[int, str] = {}
        self.starts: dict[int, Task] = {}  # By job: approved, and waiting for their SCHSTATUS row.
        self.endings: list[Ending] = []
        self.ended_broadcasts: list[Task] = []
        self.next_deadline = math.inf
        self.feeder = Feeder(crew)
        self._crew, self._clock = crew, clock
        self._used: Counter[str] = Counter()
        self._to_log: list[Task] = []

    @property
    def is_empty(self) -> bool:
        return not (self._crew.busy or self._crew.finished or self._crew.waiting or self.has_news)

    @property
    def has_news(self) -> bool:
        return bool(self.endings or self.starts or self.ended_broadcasts)

    def resize(self, wanted: Mapping[str, int]) -> None:
        """Running out of descriptors would end the node, so pools that need too many shrink alike."""
        total, most = sum(wanted.values()), most_workers()
        if total > most:
            wanted = {pool: size and max(size * most // total, 1) for pool, size in wanted.items()}
            if wanted != self.sizes:
                logger.warning("The limit on open files (ulimit -n) allows %s of the %s slots.", most, total)
        self.sizes = wanted

    def free(self) -> dict[str, int]:
        return {pool: size - self._used[pool] for pool, size in self.sizes.items()}

    def known_claims(self) -> set[tuple[int, int | None]]:
        self.feeder.release_all()
        rows = [
            task.row for task in (*self._crew.busy, *self._crew.finished, *self.starts.values()) if task.row
        ]
        return {(row.id, row.ticket) for row in (*rows, *(ending.claim.row for ending in self.endings))}

    def broadcast_runs(self) -> list[int]:
        self.feeder.release_all()
        tasks = (*self._crew.busy, *self._crew.finished, *self.ended_broadcasts)
        return [task.run_id for task in tasks if task.row is None and task.run_id]

    def take(self, claim: Claim, pool: str) -> None:
        row, job = claim
        task = Task(job, row, pool, row.run_id)
        self._used[pool] += 1
        if row.run_id is None:
            self._decide(task, claim)
        else:
            self._run(task)

    def take_broadcast(self, delivery: Delivery) -> None:
        self._used[BROADCAST_POOL] += 1
        self._run(Task(delivery.job, None, BROADCAST_POOL, delivery.run_id))

    def approved(self) -> list[Start]:
        return [Start(Claim(task.row, task.job), task.dropped) for task in self.starts.values() if task.row]

    def started(self, claim: Claim) -> None:
        task = self.starts.pop(claim.job.id)
        task.row, task.run_id = claim.row, claim.row.run_id
        if task.result:  # Its check failed, and that is the run's result.
            self._end(task, check_failed=True)
        else:
            self._run(task)

    def stored(self, job_ids: Container[int]) -> None:
        self.endings = [ending for ending in self.endings if ending.claim.job.id not in job_ids]

    def given_back(self, job_id: int) -> None:
        self._used[self.starts.pop(job_id).pool] -= 1

    def collect(self) -> None:
        """Deal with the tasks that the crew has finished."""
        finished, self._crew.finished = self._crew.finished, []
        for task in finished:
            self.feeder.note(task)
            if task.run_id is not None:
                self._end(task)
            elif task.result and task.result.reason == Reason.LOST:
                self._pass(task, passed=False)  # No run began, so the turn simply waits again.
            elif task.result and task.result.reason:
                task.result = task.result._replace(
                    error=f"The check {task.job.check_name} failed: {task.result.error}"
                )
                self.starts[task.job.id] = task
            elif task.result and task.result.value:
                task.result = None
                self.starts[task.job.id] = task
            else:
                self._pass(task, declined=True)

    def enforce_deadlines(self, now: float) -> None:
        self.next_deadline = math.inf
        self.feeder.release_all()
        for task in list(self._crew.busy):
            if task.deadline and task.deadline <= now:
                limit = duration_in_words(round(task.deadline - task.began))
                self._crew.stop(
                    task, Result(Reason.TIMEOUT.value, error=f"It was stopped after its timeout of {limit}.")
                )
            elif task.deadline:
                self.next_deadline = min(self.next_deadline, task.deadline)

    def write_log(self) -> None:
        """One line a run."""
        for task in self._to_log if logger.isEnabledFor(logging.INFO) else ():
            assert task.result
            outcome = f"failed ({task.result.reason})" if task.result.reason else "succeeded"
            kind = "run" if task.row else "broadcast run"
            job = f"{task.job.id} {task.job.command}"
            line = f"Job {job}, {kind} {task.run_id}, {outcome} in {task.seconds:.3f} s"
            # `logger.info` would walk the stack for its caller, which takes longer than a quick job.
            logger.handle(logger.makeRecord(logger.name, logging.INFO, "", 0, line, (), None))
        self._to_log.clear()

    def forget_all(self) -> None:
        """Others have settled everything that this node held. Its workers must be gone."""
        self._crew.finished, self.starts, self.endings, self.ended_broadcasts = [], {}, [], []
        self._used.clear()

    def _decide(self, task: Task, claim: Claim) -> None:
        row, job = claim
        try:
            turn, runs, task.dropped = catch_up(rules_of(job), row.turn, max(self._clock.now(), row.start))
        except BadSchedule:
            self._pass(task, passed=False)  # Planning it again reports the problem.
            return
        task.row = row._replace(due=turn.due, start=turn.start, upcoming=turn.upcoming)
        if not runs:
            self._pass(task)
        elif (check := check_to_call(job, turn)) and not row.fault:
            self._begin(task, check, CHECK_SECONDS)
        else:
            self.starts[job.id] = task

    def _run(self, task: Task) -> None:
        if task.row and task.row.fault:
            task.began = task.ended = time.monotonic()
            task.result = Result(Reason.ERROR.value, error=task.row.fault)
            self._end(task)
        else:
            self._begin(task, task.job.command, task.job.timeout)

    def _begin(self, task: Task, name: str, timeout: int | None) -> None:
        job, row = task.job, task.row
        not_before = self._clock.monotonic(row.start) if row and row.start == row.started else 0.0
        task.began, task.deadline = max(time.monotonic(), not_before), None
        if timeout and timeout > 0:
            task.deadline = task.began + timeout
            self.next_deadline = min(self.next_deadline, task.deadline)
        due, attempt = (row.due, row.attempt) if row else (job.start, 1)
        store_name = self.store_names.get(job.store_id, "")
        task.order = Order(
            task.run_id is None, name, job.query, job.id, task.run_id or 0, due.timestamp(), attempt,
            job.store_id, store_name, job.member_id, not_before,
        )  # fmt: skip
        self.feeder.add(task)

    def _pass(self, task: Task, *, passed: bool = True, declined: bool = False) -> None:
        assert task.row
        self._used[task.pool] -= 1
        claim, dropped = Claim(task.row, task.job), task.dropped if passed else 0
        self.endings.append(
            Ending(claim, self._clock.now(), passed=passed, declined=declined, dropped=dropped)
        )

    def _end(self, task: Task, *, check_failed: bool = False) -> None:
        result = task.result
        assert result
        if task.job.command == MEASURED_ELSEWHERE:
            result = task.result = result._replace(cpu=None, memory=None)
        elif task.peak > (result.memory or 0):
            result = task.result = result._replace(memory=task.peak)
        self._used[task.pool] -= 1
        self._to_log.append(task)
        if task.row is None:
            self.ended_broadcasts.append(task)
        else:
            output = task.take_output(final=True) if task.capture else ()
            at = self._clock.at(task.ended)
            self.endings.append(
                Ending(Claim(task.row, task.job), at, result, output, check_failed=check_failed)
            )
