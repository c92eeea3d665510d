"""What a node costs while it has nothing to do."""

import time

from benchmarks import processes, workloads
from benchmarks.bench import Bench
from benchmarks.contenders import DJANGO_Q, OURS, Contender
from benchmarks.job import SLEEP_VARIABLE
from benchmarks.scenario import Comparison, Figures, Scenario, side_by_side
from benchmarks.scenarios.scale import crowd_not_due

MEMORY, TRANSACTIONS, CPU, DATABASE_CPU = "MiB PSS", "transactions/s", "% of a core", "database's % of a core"
_STATISTICS_DELAY_SECONDS = 11  # An idle backend may hold its counts back for 10 s.
_WINDOW_SECONDS = 30  # One whole cycle of django-q2's scheduler.
_COUNT_TRANSACTIONS = """
    SELECT xact_commit + xact_rollback FROM pg_stat_database WHERE datname = current_database()
"""


def _idle(bench: Bench, contender: Contender) -> Figures:
    warm_up = workloads.due(20)
    with bench.trial(contender, crowd_not_due) as trial:
        trial.environment[SLEEP_VARIABLE] = "0.5"  # Slow jobs overlap, so every slot gets used.
        trial.load(warm_up)
        trial.settle()
        trial.start_workers()
        trial.wait_for_results(len(warm_up))
        time.sleep(_STATISTICS_DELAY_SECONDS)
        pid = trial.workers[0].pid

        def totals() -> Figures:
            return {
                TRANSACTIONS: trial.value(_COUNT_TRANSACTIONS),
                CPU: 100 * processes.cpu_seconds(pid),
                DATABASE_CPU: 100 * bench.database_cpu_seconds(),
            }

        before = totals()
        time.sleep(_WINDOW_SECONDS)
        rates = {measure: (total - before[measure]) / _WINDOW_SECONDS for measure, total in totals().items()}
        trial.starts.exactly_once(job.key for job in warm_up)
        return {MEMORY: processes.memory_mib(pid), **rates}


IDLE = Scenario(
    "idle",
    "An idle node with 10 warm slots and 100,000 jobs not due",
    side_by_side(_idle, OURS, DJANGO_Q),
    [
        Comparison("ours", MEMORY, "django-q2", ("under", 1)),
        Comparison("ours", TRANSACTIONS, target=("at most", 2)),
        Comparison("ours", CPU, target=("at most", 1)),
    ],
)
