"""RunAlways and WeekdaysOnly."""

from django.conf import settings

from jobs.api import Run, check
from jobs.domain.zones import find_zone
from jobs.models import Job

_SATURDAY = 5


@check("RunAlways")
def run_always(run: Run) -> bool:
    """Always run."""
    return True


@check("WeekdaysOnly")
def weekdays_only(run: Run) -> bool:
    """Run if the due time is from Monday to Friday, in the job's time zone."""
    zone = Job.objects.filter(id=run.job_id).values_list("timezone", flat=True).first()
    return run.due.astimezone(find_zone((zone or "").strip() or settings.TIME_ZONE)).weekday() < _SATURDAY
