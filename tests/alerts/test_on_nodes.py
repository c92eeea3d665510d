"""Mail from real nodes to a real mail server."""

import json

from jobs import api
from jobs.models import Job, Notification, Run, RunError
from jobs.reports.output import read_output
from tests.builtin.conftest import MODULES
from tests.support.waiting import wait_for

OWNER = "owner@example.com"


def test_a_hundred_failures_and_a_success_on_three_nodes_make_three_mails(cluster, mail):
    cluster.start_nodes(3, "--pool", "default=1")
    job = api.schedule("Work", {"fail": 100}, retries=100, title="Night\nshift", sender=OWNER)
    assert cluster.ended_runs(job, 101)[-1].state == "C"
    wait_for(lambda: not Notification.objects.exclude(state="sent").exists())
    first, gathered, recovery = sorted(
        mail.messages, key=lambda message: ("Recovered" in message["Subject"], message["Subject"])
    )
    assert first["Subject"] == "Night shift" and "attempt 1 went wrong" in first.get_content()
    assert gathered["Subject"] == "Night shift (99 more failures)"
    assert (
        recovery["Subject"] == "Recovered: Night shift" and "after 100 failed runs" in recovery.get_content()
    )


def test_mail_outlasts_a_server_that_is_down_and_a_clean_job(cluster, mail, web, configure):
    mail.stop()
    configure(SCHEDULER_ALERT_TO=f"json://{web.address}/")
    cluster.start_node()
    gate = cluster.folder / "gate"
    running = api.schedule(
        "Work", {"gate": gate, "say": "the report"}, title="Slow", sender=OWNER, mail_output=True
    )
    cluster.running_run(running)
    failed = api.schedule("Work", {"fail": 1, "say": "last words"}, title="Broken", sender=OWNER)
    wait_for(Notification.objects.filter(destination=OWNER, last_error__contains="cannot be reached").exists)
    assert json.loads(wait_for(lambda: web.requests)[0].body)["title"] == "Broken"

    assert cluster.ended_runs(api.schedule("CleanJob", {"days": 0}))[0].state == "C"
    assert not Job.objects.filter(id=failed).exists()
    mail.start()
    gate.touch()
    assert cluster.ended_runs(running)[0].state == "C"
    wait_for(lambda: len(mail.messages) == 2)
    bodies = {message["Subject"]: message.get_content() for message in mail.to(OWNER)}
    assert "last words" in bodies["Broken"] and "the report" in bodies["Output: Slow"]


def test_a_secret_shows_nowhere(cluster, mail, configure):
    configure(SCHEDULER_SECRETS="API_KEY,NORTH_KEY@north", API_KEY="hunter2hunter2", NORTH_KEY="n0rthn0rth")
    by_hand = [api.schedule("UseSecret", {"key": "API_KEY"}, sender=OWNER) for _ in range(2)]
    for job, name in zip(by_hand, ("DATABASE_URL", "NORTH_KEY"), strict=True):
        Job.objects.filter(id=job).update(query=f"key={name}")
    good, bad = (
        api.schedule("UseSecret", {"key": "API_KEY", "fail": fail}, sender=OWNER, mail_output=True)
        for fail in (False, True)
    )
    node = cluster.start_node(SCHEDULER_MODULES=MODULES)
    holding = Run.objects.filter(job=api.schedule("HoldSecret", {"key": "API_KEY"}), message__gt="")
    assert wait_for(holding.first).message == "using ********"
    wait_for(lambda: len(mail.messages) == 4)

    (run,) = cluster.ended_runs(good)
    assert (run.text, read_output(run)[0]) == ("got ********", "the key is ********\n")
    assert "******** was refused" in cluster.ended_runs(bad)[0].error.text
    assert "x********" in cluster.ended_runs(api.schedule("BurySecret", {"key": "API_KEY"}))[0].error.text
    for job in by_hand:
        (run,) = cluster.ended_runs(job)
        assert "SCHEDULER_SECRETS" in run.error.text and read_output(run)[0] == ""
    bodies = [message.get_content() for message in mail.messages]
    everything = repr([list(Run.objects.values()), list(RunError.objects.values()), bodies, node.output])
    assert "hunter2" not in everything and "n0rth" not in everything
