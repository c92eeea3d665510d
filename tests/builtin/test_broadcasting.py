"""AddBroadcastJob, RefreshRegistry and the checks, without a node."""

from datetime import UTC, datetime

import pytest

from jobs import api
from jobs.catalog import checks
from jobs.models import Job, Store, StoreCommand
from tests.builtin.conftest import call, failure, refusal

pytestmark = pytest.mark.django_db


def test_the_inner_command_is_broadcast_with_its_parameters():
    call("AddBroadcastJob", pathInfo="SyncStock", queryString="warehouse=a%26b&full=true")
    assert list(Job.objects.values_list("command", "query", "pool")) == [
        ("SyncStock", "warehouse=a%26b&full=true", "broadcast")
    ]


def test_the_inner_command_and_its_parameters_are_validated():
    assert "Did you mean SyncStock?" in refusal("AddBroadcastJob", pathInfo="SyncStok")["command"]
    assert "params.pathInfo" in refusal("AddBroadcastJob", pathInfo="AddBroadcastJob")
    assert "not enabled" in refusal("AddBroadcastJob", pathInfo="Shell")["command"]
    with pytest.raises(api.Invalid, match="warehouse is required"):
        api.schedule("SyncStock", every_node=True, interval=60)


@pytest.mark.parametrize("command", ["AddBroadcastJob", "RefreshRegistry"])
def test_a_store_cannot_broadcast(command):
    store = Store.objects.create(identifier="north")
    StoreCommand.objects.create(store=store, command=command)
    with pytest.raises(api.Invalid, match="only a site job"):
        api.schedule(command, {"pathInfo": "Work"}, store=store.id)
    assert "only a site job" in failure(command, api.Run(store_id=store.id), pathInfo="Work")


def test_an_unknown_registry_is_refused():
    assert "no registry 'Nope'" in refusal("RefreshRegistry", registryName="Nope")["params.registryName"]


@pytest.mark.parametrize(("zone", "runs"), [(None, True), ("Asia/Tokyo", False), ("America/New_York", True)])
def test_weekdays_are_those_of_the_jobs_zone(zone, runs):
    friday_night = datetime(2027, 3, 5, 22, tzinfo=UTC)
    run = api.Run(job_id=api.schedule("Work", timezone=zone), due=friday_night)
    assert checks()["WeekdaysOnly"].call(run) is runs
    assert checks()["RunAlways"].call(run)
