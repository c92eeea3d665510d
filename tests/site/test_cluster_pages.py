"""Nodes, pools, broadcasts and registries."""

from datetime import UTC, datetime, timedelta

import pytest

from jobs import api
from jobs.catalog.registries import REGISTRIES, Registry
from jobs.models import BroadcastRun, Job, NextRun, Node, Pool, Site
from jobs.store.transactions import writing
from tests.support.world import MARKER


def test_nodes_show_their_load_and_what_is_wrong(world, get):
    world.add_node("beta-1", key_digest="b", pools={"mail": 3})
    world.add_node("quiet-1", heartbeat=world.now - timedelta(hours=1))
    world.add_node("gone-1", ended=world.now, lost=True)
    with writing():
        NextRun.objects.filter(job_id=world.site_job).update(node=world.node, queue="alpha:alpha-1:default")
    response = get("site_viewer", "nodes")
    alpha, beta, quiet = response.context["nodes"]
    assert set(alpha.loads) == {("default", 1, 10), ("broadcast", 1, 10)}
    assert ("mail", 0, 3) in beta.loads and quiet.state == "silent"
    assert "different secret keys" in response.text and "gone-1" in response.text


def test_draining_and_resuming_a_node(world, post):
    assert post("site_viewer", "drain_node", name="alpha-1").status_code == 403
    post("site_admin", "drain_node", name="alpha-1")
    assert Node.objects.get().draining
    post("site_admin", "resume_node", name="alpha-1")
    assert not Node.objects.get().draining


def test_pools_are_added_changed_and_deleted(world, post):
    assert post("shop_admin", "save_pool", name="mail", slots=2).status_code == 403
    post("site_admin", "save_pool", name="Mail", slots=2)
    assert "already" in post("site_admin", "save_pool", name="mail", slots=9).text
    post("site_admin", "save_pool", name="mail", slots=4, version=0)
    assert "Someone else" in post("site_admin", "save_pool", name="mail", slots=5, version=0).text
    assert "whole number" in post("site_admin", "save_pool", name="mail", slots="x", version=1).text
    assert Pool.objects.get(name="mail").slots == 4
    post("site_admin", "delete_pool", name="mail")
    assert not Pool.objects.filter(name="mail").exists()


def test_pausing_a_pool_or_everything(world, post):
    assert post("site_viewer", "pause_pool").status_code == 403
    assert "in the past" in post("site_admin", "pause_pool", until="2020-01-01T00:00").text
    post("site_admin", "pause_pool", query="?pool=default", until="2090-01-01T00:00")
    assert Pool.objects.get(name="default").paused_until.year == 2090 and not Site.objects.get().paused
    assert "The scheduler is paused" in post("site_admin", "pause_pool").text
    post("site_admin", "resume_pool")
    assert not Site.objects.get().paused and Pool.objects.get(name="default").paused


def test_the_grid_has_a_cell_for_each_node(world, get):
    world.add_node("beta-1")
    BroadcastRun.objects.create(job_id=world.broadcast, clone_id="gone-1", state="C")
    [(row, _)] = get("site_viewer", "broadcasts").context["rows"]
    assert [cell[:2] for cell in row.cells] == [
        ("alpha-1", "running"),
        ("beta-1", "pending"),
        ("gone-1", "succeeded"),
    ]
    assert "1 of 3 nodes" in get("site_viewer", "broadcast", world.broadcast).text


def standing(get, job_id):
    return next(row.standing for row in get("site_viewer", "status").context["rows"] if row.job.id == job_id)


@pytest.mark.parametrize(
    ("node", "why"),
    [
        ({"host": "beta"}, "No live node has the host name alpha."),
        ({"commands": []}, "No live node for this job knows the command Work."),
        ({"draining": True}, "Every node for this job is draining."),
        ({"heartbeat": datetime(2020, 1, 1, tzinfo=UTC)}, "No node is alive."),
    ],
)
def test_a_broadcast_that_no_node_can_take_says_why(world, get, node, why):
    Node.objects.update(pools={"mail": 1})  # It takes broadcasts all the same.
    job_id = api.broadcast("Work", host="alpha")
    assert standing(get, job_id) == ("pending", "It runs once on every node, until it expires.", False)

    Node.objects.update(**node)
    assert standing(get, job_id).state == "blocked"
    for page in (["status"], ["broadcasts"], ["broadcast", job_id]):
        assert why in get("site_viewer", *page).text


def test_a_job_says_which_node_holds_up_its_last_broadcast(world, get):
    world.add_node("beta-1", draining=True)
    Node.objects.update(commands=["Work", "AddBroadcastJob"])
    job_id = api.schedule("Work", every_node=True, interval=3600, start=timedelta(hours=1))
    BroadcastRun.objects.update(state="C")
    with writing():
        Job.objects.filter(id=world.broadcast).update(parent_id=job_id)
    why = "Its last broadcast is held up. It waits for beta-1. The node is draining."
    assert standing(get, job_id) == ("scheduled", why, True)


def test_a_broadcast_that_expired_unrun_is_no_success(world, get):
    job_id = api.broadcast("Work", host="nohost")
    with writing():
        Job.objects.filter(id=job_id).update(status="C")
    assert standing(get, job_id) == ("not run", "It ended before any node ran it.", False)


def test_a_broadcast_can_be_sent_again(world, get):
    assert f'value="{MARKER} everywhere"' in get("site_admin", "broadcast_new", like=world.broadcast).text
    assert get("site_admin", "broadcast_new", like="x").status_code == 404


def test_killing_and_deleting_a_broadcast(world, post):
    assert post("shop_admin", "kill_broadcast", world.broadcast).status_code == 403
    assert post("site_admin", "delete_broadcast", world.site_job).status_code == 404
    post("site_admin", "kill_broadcast", world.broadcast)
    assert BroadcastRun.objects.get().kill_requested
    post("site_admin", "delete_broadcast", world.broadcast)
    assert Job.objects.get(id=world.broadcast).status == "D"


def test_refreshing_a_registry_broadcasts_it(world, post, monkeypatch):
    monkeypatch.setitem(REGISTRIES, "Prices", Registry("Prices", dict))
    assert post("site_viewer", "refresh_registry", name="Prices").status_code == 403
    assert "Did you mean Prices" in post("site_admin", "refresh_registry", name="Price").text
    assert "0 of 1 node" in post("site_admin", "refresh_registry", name="Prices").text
    job = Job.objects.get(command="RefreshRegistry")
    assert job.is_broadcast and job.query == "registryName=Prices"
