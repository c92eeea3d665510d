"""What the tests of this folder ask of the tables."""

from jobs.models import Health, Job, NextRun, Notification, Run


def status(job_id):
    return Job.objects.get(id=job_id).status


def next_run(job_id):
    return NextRun.objects.filter(job_id=job_id).first()


def runs(job_id):
    return list(Run.objects.filter(job_id=job_id).order_by("id"))


def health(job_id):
    return Health.objects.filter(job_id=job_id).first() or Health()


def hours(job_id, time):
    """From the job's start."""
    return (time - Job.objects.get(id=job_id).start).total_seconds() / 3600


def due_hours(job_id):
    return [hours(job_id, run.due) for run in runs(job_id) if not run.manual]


def next_hour(job_id):
    return hours(job_id, next_run(job_id).start)


def mail(kind, job_id=None):
    found = Notification.objects.filter(kind=kind).order_by("id")
    return [row.body for row in found if job_id in (None, row.job_id)]
