"""The demo is installed and run in processes of its own, so that no other test sees its commands."""

import pytest

from jobs import api
from jobs.models import BroadcastRun, Health, Job, Node, Run, ScheduledOrder, Store
from jobs.reports.output import read_output
from tests.support.waiting import wait_for

INSTALL = "from jobs.demo.examples import install_demo; print('added:', install_demo(), install_demo())"


def test_the_demo_is_added_once_and_its_jobs_work(cluster):
    Store.objects.create(identifier="Garden store")
    cluster.spawn("shell", "-c", INSTALL).wait_until_it_says("added: True False")
    assert Store.objects.exclude(id=0).count() == ScheduledOrder.objects.count() == 2
    for feature in ("interval", "cron", "timezone", "calendar", "check_name", "group", "when", "timeout"):
        assert Job.objects.filter(**{f"{feature}__isnull": False}).exists(), feature

    cluster.start_node(SCHEDULER_MODULES="jobs.demo.commands")
    for job in Job.objects.filter(
        command__in=("BuildReport", "PlaceOrder", "RemindOfCarts", "AddBroadcastJob")
    ):
        api.run_now(job.id)
    long = cluster.running_run(Job.objects.get(command="RebuildSearchIndex").id)
    wait_for(lambda: "Batch 1 of" in read_output(long)[0])
    wait_for(Run.objects.filter(id=long.id, message__startswith="Indexing").exists)

    working = {
        "UpdatePrices",
        "ImportStockLevels",
        "SettlePayments",
        "BuildReport",
        "PlaceOrder",
        "RemindOfCarts",
    }
    wait_for(lambda: working <= set(Run.objects.filter(state="C").values_list("job__command", flat=True)))
    wait_for(lambda: BroadcastRun.objects.filter(state="C").count() >= 2)
    failing = wait_for(lambda: set(Run.objects.filter(state="CF").values_list("job__command", flat=True)))
    assert failing == {"FetchCarrierRates"}
    assert not Health.objects.filter(problem__isnull=False).exists()


@pytest.mark.sqlite
def test_serve_knows_the_demos_commands_for_as_long_as_its_jobs_are_there(cluster):
    def commands_of_a_start():
        server = cluster.spawn("serve", "--bind", "127.0.0.1:0")
        server.wait_until_it_says("is ready")
        server.end()
        return Node.objects.latest("id").commands

    cluster.spawn("shell", "-c", INSTALL).wait_until_it_says("added")
    assert "UpdatePrices" in commands_of_a_start()
    Job.objects.update(status="D")
    assert "UpdatePrices" not in commands_of_a_start()
