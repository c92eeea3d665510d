"""What follows from a run's result: its error, the job's streak of failures, mail, and pausing itself."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from jobs.conf import console_url
from jobs.domain.access import SCHEDULER
from jobs.domain.letters import OUTPUT_END, RunReport
from jobs.domain.results import Result
from jobs.domain.spellings import count_of
from jobs.domain.states import ACTIVE_STATUSES
from jobs.models import Health, Job, Notification, RunChunk, RunError
from jobs.store import control, notices
from jobs.store.facts import JobFacts, Row
from jobs.store.output import KEPT_AT_EACH_END, output_ends
from jobs.store.rows import upsert_rows
from jobs.store.run_mail import RunMail
from jobs.store.surroundings import Surroundings


class Outcome(NamedTuple):
    job: JobFacts
    row: Row
    result: Result
    ended: datetime
    retry_at: datetime | None
    ends_job: bool


class Streak(NamedTuple):
    """A job's failures in a row, before the run that just ended."""

    failures: int
    final_failures: int


def note_streaks(results: Mapping[int, Result], around: Surroundings) -> dict[int, Streak]:
    """Return each job's streak so far, and let planning see whether the job is failing now."""
    streaks = {}
    for job_id, result in results.items():
        health = around.health.get(job_id)
        streaks[job_id] = Streak(health.failures, health.final_failures) if health else Streak(0, 0)
        (around.failing.add if result.reason else around.failing.discard)(job_id)
    return streaks


def report(outcomes: Sequence[Outcome], streaks: Mapping[int, Streak], now: datetime) -> None:
    failed = [each for each in outcomes if each.result.reason]
    recovered = [each for each in outcomes if not each.result.reason and streaks[each.job.id].failures]
    printing = [each for each in outcomes if not each.result.reason and each.job.mail_output]
    if not (failed or recovered or printing):
        return
    upsert_rows(
        RunError, ["run_id"], [{"run_id": each.row.run_id, "text": each.result.error} for each in failed]
    )
    counted = [
        {
            "job_id": each.job.id,
            "failures": 1,
            "final_failures": int(not each.retry_at),
            "last_failed": each.ended,
        }
        for each in failed
    ]
    upsert_rows(Health, ["job_id"], counted, add=["failures", "final_failures"])
    upsert_rows(
        Health,
        ["job_id"],
        [{"job_id": each.job.id, "failures": 0, "final_failures": 0} for each in recovered],
    )

    mail = RunMail([each.job.id for each in (*failed, *recovered, *printing)], now)
    for run in _reports(failed, OUTPUT_END):
        mail.failed(run)
    for run in _reports(recovered, OUTPUT_END):
        mail.recovered(run, streaks[run.job_id].failures, site_too=streaks[run.job_id].final_failures > 0)
    for run in _reports(printing, 3 * KEPT_AT_EACH_END):
        if run.output:
            mail.printed(run)
    mail.post()
    going_on = [
        each.job
        for each in failed
        if not (each.retry_at or each.ends_job) and each.job.status in ACTIVE_STATUSES
    ]
    _pause_hopeless({job.id: streaks[job.id].final_failures + 1 for job in going_on}, now)


def _reports(outcomes: Sequence[Outcome], most_output: int) -> list[RunReport]:
    if not outcomes:
        return []
    output = output_ends(RunChunk, [each.row.run_id or 0 for each in outcomes], most_output)
    return [
        RunReport(
            job.id,
            row.run_id or 0,
            f"{console_url()}/runs/{row.run_id}/",
            row.queue or "",
            row.due,
            row.started or ended,
            ended,
            row.attempt,
            result,
            retry_at,
            output.get(row.run_id or 0, ""),
        )
        for job, row, result, ended, retry_at, _ in outcomes
    ]


def _pause_hopeless(final_failures: Mapping[int, int], now: datetime) -> None:
    if not final_failures:
        return
    reports = {}
    for job_id, limit in Job.objects.filter(id__in=final_failures, pause_after__gt=0).values_list(
        "id", "pause_after"
    ):
        if limit and final_failures[job_id] % limit == 0:  # So a resumed job gets as many chances again.
            control.pause(job_id, SCHEDULER)
            reports[job_id] = (
                f"It paused itself after {count_of(final_failures[job_id], 'failure')} in a row."
            )
    notices.alert_about_jobs(Notification.Kind.PAUSED, reports, now)
