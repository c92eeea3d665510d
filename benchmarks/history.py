"""Made-up history, written straight into the public tables."""

from benchmarks import workloads
from benchmarks.trial import Trial

_JOBS = 1000


def add_history(trial: Trial, runs: int) -> None:
    """One run a second up to now, shared by 1,000 jobs that are not due. Every 97th failed."""
    trial.load(workloads.not_due(_JOBS))
    trial.execute(f"""
        INSERT INTO schstatus (
            scsinstrefnum, scsjobnbr, scsprefstart, scsactlstart, scsend, scsstate, scsresult, scsqueue
        )
        SELECT n, (SELECT array_agg(sccjobrefnum) FROM schconfig)[1 + abs(n) % {_JOBS}],
            due, due, due + interval '200 ms',
            CASE WHEN failed THEN 'CF' ELSE 'C' END, CASE WHEN failed THEN 'F' ELSE 'S' END,
            'earlier:earlier-1:default'
        FROM generate_series({-runs}, -1) AS n,
            LATERAL (SELECT now() + n * interval '1 s' AS due, n % 97 = 0 AS failed) AS run
    """)
