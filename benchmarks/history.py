"""Made-up history, written straight into the public tables."""

from benchmarks import workloads
from benchmarks.trial import Trial

_JOBS = 1000


def add_history(trial: Trial, runs: int) -> None:
    """1,000 jobs that are not due, and their runs."""
    trial.load(workloads.not_due(_JOBS))
    add_runs(trial, runs)


def add_runs(trial: Trial, runs: int) -> None:
    """One run a second up to now, shared by the first 1,000 jobs. Every 97th failed.

    They name a node, so that the trigger that completes hand-written rows passes them by.
    """
    trial.execute(f"""
        WITH jobs AS (
            SELECT array_agg(sccjobrefnum) AS ids, array_agg(storeent_id) AS stores
            FROM (SELECT * FROM schconfig ORDER BY sccjobrefnum LIMIT {_JOBS}) AS first
        )
        INSERT INTO schstatus (
            scsinstrefnum, scsjobnbr, scsstore, scsprefstart, scsactlstart, scsend,
            scsstate, scsresult, scsreason, scsqueue, scsnode
        )
        SELECT n, (SELECT ids FROM jobs)[job], (SELECT stores FROM jobs)[job],
            due, due, due + interval '200 ms',
            CASE WHEN failed THEN 'CF' ELSE 'C' END, CASE WHEN failed THEN 'F' ELSE 'S' END,
            CASE WHEN failed THEN 'error' END, 'earlier:earlier-1:default', 0
        FROM generate_series({-runs}, -1) AS n, LATERAL (
            SELECT now() + n * interval '1 s' AS due, n % 97 = 0 AS failed, 1 + abs(n) % {_JOBS} AS job
        ) AS run
    """)
