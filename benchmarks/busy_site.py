"""A site with much of everything that a page lists."""

import time
from functools import partial
from typing import Any

from benchmarks.history import add_runs
from benchmarks.job import Job
from benchmarks.trial import Trial

LARGE_STORE, SMALL_STORE = 1, 5
_RUNS_A_JOB = 50
_DAY = 86_400


def fill_site(trial: Trial, jobs: int) -> None:
    """Half of the jobs are the site's. For each job there are 50 runs, 5 audit entries and half a mail."""
    trial.execute("""
        INSERT INTO storeent (storeent_id, identifier)
        SELECT n, 'store-' || n FROM generate_series(1, 5) AS n;
        INSERT INTO schcmd (storeent_id, pathinfo) VALUES (0, 'Record');
        INSERT INTO schcalendar (name, windows) VALUES ('Sundays', 'Sun');
        INSERT INTO schnode (clone_id, host, pid, release, commands, key_digest, started, heartbeat, lease)
        SELECT 'node-' || n, 'node', n, '1', '["Record"]', '', now(), now(), 1e6
        FROM generate_series(1, 4) AS n
    """)
    trial.load([_job(number, jobs) for number in range(jobs)])
    add_runs(trial, jobs * _RUNS_A_JOB)
    trial.execute(f"""
        BEGIN;
        SET LOCAL scheduler.own = 'on';
        INSERT INTO scherrorlog (scsinstrefnum, scserror)
        SELECT scsinstrefnum, E'RuntimeError: it broke\\n' || repeat(E'  File "shop.py", in sync\\n', 10)
        FROM schstatus WHERE scsreason IS NOT NULL;

        INSERT INTO schtally (storeent_id, hour, runs)
        SELECT scsstore, date_trunc('hour', scsactlstart, 'UTC'), count(*) FROM schstatus GROUP BY 1, 2;

        INSERT INTO schhealth (job_id, failures, last_failed)
        SELECT sccjobrefnum, (sccjobrefnum % 9 = 0)::int, now() - sccjobrefnum * interval '1 s'
        FROM schconfig WHERE sccjobrefnum <= {jobs // 10};

        INSERT INTO schorders (job_rn, orders_id)
        SELECT sccjobrefnum, sccjobrefnum + 1000000 FROM schconfig WHERE storeent_id IN (1, 2);

        INSERT INTO schnotification
            (job_id, storeent_id, kind, destination, subject, body, state, created, due, next_attempt)
        SELECT scsjobnbr, scsstore, 'failure', 'desk@example.com', 'Report ' || scsjobnbr,
            repeat('text ', 100), 'sent', scsend, scsend, scsend
        FROM schstatus WHERE scsreason IS NOT NULL ORDER BY scsinstrefnum;

        INSERT INTO schaudit (actor, via, action, subject, storeent_id, job_id, old_values, new_values)
        SELECT 'admin', 'console', 'change', scctitle, storeent_id, sccjobrefnum,
            '{{"interval": 60, "status": "P"}}', '{{"interval": 90, "status": "A"}}'
        FROM generate_series(1, 4) AS round, schconfig ORDER BY round, sccjobrefnum;

        INSERT INTO schconfig (sccpathinfo, sccquery, sccapptype, sccactive, sccbyhand)
        SELECT 'Record', 'key=1', 'broadcast', 'C', FALSE FROM generate_series(1, {jobs // 100});
        INSERT INTO schbrdcst (jobrefnum, cloneid, jobstate, result, actlstarttime, endtime)
        SELECT sccjobrefnum, clone_id, 'C', 'S', now(), now()
        FROM schconfig, schnode WHERE sccapptype = 'broadcast';
        COMMIT
    """)


def _job(number: int, jobs: int) -> Job:
    """Due in the next day, at times that have no relation to the id."""
    store = SMALL_STORE if number in range(1, 300, 10) else (0, 1, 0, 2, 0, 1, 0, 3, 0, 4)[number % 10]
    keywords: dict[str, Any] = {"title": f"Report {number * 7919 % jobs}", "store": store}
    if number % 3 == 0:
        keywords["cron"] = f"{number % 59} {number % 23} * * *"
    if 0 < number < 10:
        keywords["calendar"] = "Sundays"
    start = time.time() + 3600 + number * 7919 % _DAY
    return Job(-number, start, _DAY if number % 3 == 1 else None, keywords)


SITES = {f"{jobs:,} jobs": partial(fill_site, jobs=jobs) for jobs in (10_000, 100_000)}
