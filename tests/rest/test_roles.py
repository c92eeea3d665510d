"""Every operation, as every kind of caller. A new one in the schema fails until it is listed here."""

import re
from types import SimpleNamespace

import pytest
from django.db import transaction

from jobs.models import AuditEntry, Member, NextRun, Run
from jobs.rest.api import api
from jobs.store import calendars, cluster, people, store_commands, stores, tokens
from tests.rest.conftest import Caller, caller_for
from tests.support.world import MARKER, ROOT

OPERATIONS = {
    operation["operationId"]: (method.upper(), path.removeprefix("/api"), operation)
    for path, methods in api.get_openapi_schema(path_prefix="/api/")["paths"].items()
    for method, operation in methods.items()
}
ROLES = ("other_admin", "shop_viewer", "shop_admin", "site_viewer", "site_admin")
# Who may, when the operation is aimed at the shop.
ALLOWED = {
    ROLES: """get_caller get_scheduler list_calendars get_calendar list_stores list_tokens create_token""",
    ROLES[1:]: """list_jobs get_job list_runs get_run get_output get_monitor get_overview get_upcoming
        list_orders list_commands get_store list_store_commands list_store_checks list_notifications
        list_changes get_retention export_jobs export_runs""",
    (
        "shop_admin",
        "site_admin",
    ): """create_job create_jobs preview_job change_job delete_job run_job pause_job
        resume_job kill_job kill_run retry_run schedule_order cancel_order resend_notification remove_records
        set_retention revoke_token AddJob EditJob RemoveJob CleanJob OrderSchedule ScheduledOrderCancel""",
    ROLES[3:]: """list_nodes list_pools list_broadcasts get_broadcast get_broadcast_run get_broadcast_output
        list_registries""",
    ROLES[4:]: """create_broadcast kill_broadcast_run refresh_registry pause_scheduler resume_scheduler
        drain_node resume_node save_pool delete_pool pause_pool resume_pool create_calendar change_calendar
        delete_calendar create_store rename_store delete_store add_store_command remove_store_command
        add_store_check relabel_store_check remove_store_check tie_check untie_check list_members
        invite_member get_member change_member set_role remove_role deactivate_member reactivate_member
        make_password_link import_jobs AddBroadcastJob RefreshRegistry""",
}
WHO_MAY = {name: roles for roles, names in ALLOWED.items() for name in names.split()}


def bodies(store):
    job = {"command": "Work", "store": store.id}
    return {
        **dict.fromkeys(("create_job", "preview_job"), job),
        **{name: {"name": "new"} for name in ("create_calendar", "change_calendar", "create_token")},
        **{name: {"identifier": "new"} for name in ("create_store", "rename_store")},
        "create_jobs": {"jobs": [job]},
        "change_job": {"title": "new"},
        "schedule_order": job | {"order_id": 1},
        "create_broadcast": {"command": "Work"},
        "remove_records": {"before": "2020-01-01", "store_id": store.id},
        "set_retention": {"days": 9},
        "save_pool": {"slots": 3},
        "add_store_command": {"command": "UseSecret"},
        "add_store_check": {"name": "Broken"},
        "relabel_store_check": {"label": "new"},
        "invite_member": {"username": "new", "store_id": store.id, "role": "viewer"},
        "change_member": {"email": "new@example.com"},
        "set_role": {"role": "administrator"},
        "import_jobs": {
            "text": "SCCJOBREFNUM,SCCPATHINFO,SCCSTART,SCCINTERVAL\n7,Work,2020-01-01 00:00:00,60\n"
        },
        "AddJob": {"pathInfo": "Work", "storeId": store.id, "checkCmdId": store.check},
        "EditJob": {"jobId": store.job, "priority": 9},
        "RemoveJob": {"jobId": store.job},
        "CleanJob": {"endTime": "LASTWEEK", "storeId": store.id},
        "OrderSchedule": {"orderId": 1, "pathInfo": "Work", "storeId": store.id},
        "ScheduledOrderCancel": {"orderId": store.order},
        "AddBroadcastJob": {"pathInfo": "Work"},
    }


def prepare(name, world):
    """Arrange things so that the operation can succeed, and return what its address should name."""
    shop = world.shop
    if name in ("kill_job", "kill_run"):
        Run.objects.filter(id=shop.run).update(state="R", reason=None, ended=None)
        NextRun.objects.filter(job_id=shop.job).update(run_id=shop.run)
    elif name.endswith("_pool"):
        cluster.save_pool("spare", 1, ROOT)
    elif name == "delete_calendar":
        return {"calendar_id": calendars.create_calendar({"name": "spare"}, ROOT)}
    elif name == "delete_store":
        return {"store_id": stores.create_store("spare", ROOT)}
    elif name in ("remove_store_command", "remove_store_check", "untie_check"):
        command_id = store_commands.add_command(shop.id, "SyncStock", ROOT)
        return {"command_id": command_id, "check_id": store_commands.add_check(shop.id, "Never", ROOT)}
    elif name == "make_password_link":
        return {"member_id": people.add_member("newcomer", "", shop.id, "viewer", ROOT).id}
    return {}


def request_for(name, world, store, **overrides):
    method, path, operation = OPERATIONS[name]
    values = {f"{kind}_id": value for kind, value in vars(store).items()} | {
        "store_id": store.id,
        "calendar_id": world.calendar,
        "broadcast_id": world.broadcast,
        "broadcast_run_id": world.broadcast_run,
        "member_id": world.member("shop_viewer").id,
        "clone_id": world.node.clone_id,
        "name": "spare",
        **overrides,
    }
    takes_store = any((each["name"], each["in"]) == ("store_id", "query") for each in operation["parameters"])
    query = f"?store_id={store.id}" if takes_store else ""
    return f"{method} {path.format(**values)}{query}", bodies(store).get(name)


def attempt(call, request, body):
    """The response and whether it changed anything, which is then undone."""
    with transaction.atomic():
        before = AuditEntry.objects.count()
        response = call(request, body)
        changed = AuditEntry.objects.count() != before
        transaction.set_rollback(True)
    return response, changed


def test_every_operation_is_listed():
    assert OPERATIONS.keys() == WHO_MAY.keys()


@pytest.mark.parametrize("name", OPERATIONS)
def test_roles(world, name):
    request = request_for(name, world, world.shop, **prepare(name, world))
    callers = {key: caller_for(world, key) for key in ROLES}
    outsider = Member.objects.create(user=world.users["nobody"])
    roleless = Caller(tokens.create_token("tests", ROOT, member_id=outsider.id).text)
    by_cookie = Caller()
    by_cookie.client = world.client("root")

    for call, status in ((Caller(), 401), (Caller("sch_guess"), 401), (by_cookie, 401), (roleless, 403)):
        call.refused(status, *request)
    for key, call in callers.items():
        response, changed = attempt(call, *request)
        if key in WHO_MAY[name]:
            assert response.status_code < 300, (key, response.content)
        else:
            # To a store's member, another store is a value that names nothing.
            refusals = (403, 404, 422) if key == "other_admin" else (403, 404)
            assert response.status_code in refusals and not changed, (key, response.content)
        if key.startswith("shop"):
            assert MARKER not in response.text

    # Another store's rows look just like rows that do not exist.
    nothing = SimpleNamespace(**dict.fromkeys(vars(world.other), 987654))
    real, missing = (
        attempt(callers["shop_admin"], *request_for(name, world, store))[0]
        for store in (world.other, nothing)
    )
    assert MARKER not in real.text
    assert real.status_code == missing.status_code
    if real.status_code >= 400:
        assert re.sub(r"\d+", "N", real.text) == re.sub(r"\d+", "N", missing.text)


def test_no_list_shows_another_store_whatever_the_filter(world):
    call, other = caller_for(world, "shop_admin"), world.other
    lists = [path for method, path, _ in OPERATIONS.values() if method == "GET" and "{" not in path]
    queries = (
        "",
        "store_id=0",
        f"job_id={other.job}",
        f"order_id={other.order}",
        "search=zqx",
        "failed=true",
    )
    for path in lists:
        for query in queries:
            response = call(f"GET {path}?{query}")
            assert response.status_code in (200, 403, 404, 422)
            assert MARKER not in response.text, (path, query)
            assert f'"store_id":{other.id},' not in response.text, (path, query)
    assert [order["order_id"] for order in call.ok("GET /orders")["items"]] == [world.shop.order]
    assert [run["id"] for run in call.ok("GET /runs")["items"]] == [world.shop.run]


def test_a_store_administrator_who_names_no_store_is_told_to(world):
    refusal = caller_for(world, "shop_admin").refused(403, "POST /jobs", {"command": "Work"})
    assert refusal["detail"].startswith("Name the job's store.")


def test_a_revoked_token_and_a_deactivated_members_stop_working(world, call):
    first, second = caller_for(world, "shop_admin"), caller_for(world, "shop_admin")
    second.ok(f"DELETE /tokens/{second.ok('GET /tokens')['items'][0]['id']}")
    assert "revoked" in second.refused(401, "GET /me")["detail"]
    assert first.ok("GET /me")["roles"] == [{"store_id": world.shop.id, "role": "administrator"}]
    call.ok(f"POST /members/{world.member('shop_admin').id}/deactivate")
    assert first("GET /me").headers["WWW-Authenticate"] == "Bearer"


@pytest.mark.parametrize("path", ["/api/docs", "/api/openapi.json"])
def test_the_description_is_for_members(world, call, path):
    assert "/sign-in/" in world.client("anonymous").get(path).url
    assert world.client("nobody").get(path).status_code == 403
    assert Caller("sch_guess").client.get(path).status_code == 401
    for client in (world.client("shop_viewer"), call.client):
        text = client.get(path).text
        assert all(name in text for name in OPERATIONS)


def test_the_docs_page_needs_no_other_host_and_nothing_inline(world):
    response = world.client("shop_viewer").get("/api/", follow=True)
    assert "default-src 'self'" in response.headers["Content-Security-Policy"]
    assert "items[].retry_delay" in response.text
    assert not re.search(r"""(src|href)=["'](\w+:)?//|style=|<style|<script>""", response.text)
