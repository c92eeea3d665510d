"""The samples in docs/commands.md and docs/alerts.md, as printed."""

import shlex

import pytest

from jobs import api
from jobs.models import Job
from jobs.reports.output import read_output
from tests.alerts.conftest import mail  # noqa: F401
from tests.support.samples import samples

pytestmark = pytest.mark.sqlite


def variables(page):
    return dict(line.split("=", 1) for sample in samples(page, "ini") for line in sample.splitlines())


def run_to_end(cluster, *arguments, **settings):
    process = cluster.spawn(*arguments, **settings)
    assert process.popen.wait(60) == 0, process.output
    return process.output


def test_the_commands_page(cluster, configure):
    configure(**variables("commands.md"), SCHEDULER_MODULES="")
    *declarations, scheduling = samples("commands.md", "python")
    (cluster.folder / "scheduled.py").write_text("\n".join(declarations))
    (cluster.folder / "tax-rates.json").write_text('{"DE": 0.19}')
    (trying,) = samples("commands.md", "sh")
    assert "Counted 3 shelves in north." in run_to_end(cluster, *shlex.split(trying)[2:])

    run_to_end(cluster, "shell", "-c", scheduling)
    assert Job.objects.count() == 8
    Job.objects.all().delete()  # They name hosts that do not exist.

    cluster.start_node()
    (run,) = cluster.ended_runs(api.schedule("SendFeed", {"key": "FEED_KEY"}))
    assert read_output(run)[0] == "Signing in with ********\n"
    job = api.schedule("ShowTaxRate", {"country": "DE"}, start="2090-01-01")
    Job.objects.filter(id=job).update(check_name="FirstWeekOfMonth", start="2020-01-07T00:00:00Z")
    assert cluster.ended_runs(job)[0].text == "0.19"


def test_the_alerts_page(cluster, mail):  # noqa: F811
    (scheduling,) = samples("alerts.md", "python")
    run_to_end(cluster, "shell", "-c", scheduling, **variables("alerts.md"))
    assert list(Job.objects.values_list("late_after", "stuck_after")) == [(300, 3600)]
    (trying,) = samples("alerts.md", "sh")
    run_to_end(cluster, *shlex.split(trying)[2:], SCHEDULER_ALERT_TO="ops@example.com")
    assert mail.subjects("ops@example.com") == ["Test alert from the scheduler"]
