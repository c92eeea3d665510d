import pytest
from django.db import connection

from jobs import api
from jobs.domain.access import SCHEDULER
from jobs.domain.errors import Refused
from jobs.models import AuditEntry, Calendar, Dependency, Job, Member, NextRun, Store
from jobs.store import calendars, store_commands, stores
from jobs.transfer.applying import apply_file
from jobs.transfer.exporting import export_jobs
from jobs.transfer.files import BadFile
from tests.support.stepping import SteppedNode

pytestmark = pytest.mark.django_db

FILE = """set = "shop"
[jobs.report]
command = "Work"
after = ["stock"]
[jobs.stock]
command = "SyncStock"
params = { warehouse = "main", full = true }
interval = "60m"
retries = 2
"""
STOCK_ALONE = FILE.replace('[jobs.report]\ncommand = "Work"\nafter = ["stock"]\n', "")


def apply(text, **options):
    return apply_file(text.encode(), SCHEDULER, **options)


def export():
    return "\n".join(export_jobs())


def state():
    return (
        list(Job.objects.order_by("id").values()),
        list(NextRun.objects.values()),
        AuditEntry.objects.count(),
    )


@pytest.fixture
def varied_jobs(django_user_model):
    calendars.create_calendar({"name": "Days off", "dates": "2090-12-24\n2090-12-31"}, SCHEDULER)
    store_commands.add_command(stores.create_store("Outdoor", SCHEDULER, store_id=10151), "Work", SCHEDULER)
    Member.objects.create(user=django_user_model.objects.create_user("owner", "owner@example.com"))
    first = api.schedule("Work", "say=a%20b&say2", cron="@daily", calendar="Days off", member="owner")
    api.schedule("Work", {"say": 'a "b"\x7f\x9b'}, after=[first], when="failure", name="née.x", policy="skip")
    api.schedule("Work", store="Outdoor", interval=90, paused=True, title="In a store")
    api.schedule("SyncStock", {"warehouse": "x"}, interval=3600, every_node=True)
    api.broadcast("Work")


def test_applying_an_export_changes_nothing(varied_jobs):
    with connection.cursor() as cursor:
        cursor.execute(
            "INSERT INTO schconfig (sccpathinfo, scccron, storeent_id) VALUES (' Odd ', 'bad', 77)"
        )
    before = state()
    difference = apply(export())
    assert (difference.changes, difference.unchanged, state()) == ([], 5, before)


def test_an_export_applies_to_an_empty_database(varied_jobs, django_user_model):
    def jobs():
        fields = (
            "command",
            "query",
            "start",
            "cron",
            "status",
            "store_id",
            "calendar__dates",
            "when",
            "policy",
        )
        return list(Job.objects.filter(pool=None).order_by("id").values(*fields))

    text, before = export(), jobs()
    for rows in (
        Job.objects,
        Calendar.objects,
        Store.objects.exclude(id=0),
        Member.objects.exclude(id=-1000),
    ):
        rows.all().delete()
    apply(text)
    assert jobs() == before
    assert Dependency.objects.get().upstream.member.email == "owner@example.com"
    assert not apply(text).changes


def test_an_exported_job_can_be_named_and_edited_in_the_file():
    job_id = api.schedule("Work", interval=60)
    text = export().replace(f"Work-{job_id}", "tidy").replace('"1m"', '"2m"')
    assert apply(text).changes[0].new == {"interval": "2m", "name": "tidy"}
    assert Job.objects.values_list("id", "name", "interval").get() == (job_id, "tidy", 120)


def test_applying_again_moves_no_schedule_and_undoes_no_pause():
    assert apply(FILE, dry_run=True).count("add") == 2 and not Job.objects.exists()
    apply(FILE)
    api.pause(Job.objects.get(name="stock").id)
    before = state()
    assert (apply(FILE).changes, state()) == ([], before)
    [change] = apply(FILE.replace("retries = 2", "priority = 9")).changes
    assert list(change.lines()) == [
        "~ job stock",
        "    priority: (default) -> 9",
        "    retries: 2 -> (default)",
    ]
    assert NextRun.objects.values_list("priority", "paused").get() == (9, True)
    apply(FILE + "paused = false")
    assert not NextRun.objects.get().paused


def test_pruning_deletes_only_what_the_set_made():
    api.schedule("Work", name="by hand")
    apply('set = "other"\n[jobs.theirs]\ncommand = "Work"')
    apply(FILE)
    assert apply(STOCK_ALONE).kept == ["report"]
    with pytest.raises(BadFile, match="which pruning would delete"):
        apply(FILE.partition("[jobs.stock]")[0], prune=True)
    with pytest.raises(Refused, match="named set"):
        apply("# Nothing.", prune=True)
    with pytest.raises(BadFile, match="empty"):
        apply("", job_set="shop", prune=True)
    with pytest.raises(BadFile, match="The set other has"):
        apply(FILE.replace("report", "theirs"))
    apply(STOCK_ALONE, prune=True)
    assert set(Job.objects.exclude(status="D").values_list("name", flat=True)) == {
        "by hand",
        "theirs",
        "stock",
    }


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("retries", "retrys", "Line 9, jobs.stock.retrys: .*Did you mean retries"),
        ('"60m"', "60m", "Line 8, column 14: .*quotes"),
        ('"60m"', "\u201c60m\u201d", "Line 8, column 12: .*left double quotation mark"),
        (' "60m"', '\u00a0"60m"', "Line 8, column 11: .*no-break space"),
        ('"60m"\n', '"60m"\r', "Line 8, column 17: .*line ends"),
        ('"Work"', '"Wrok"', "Line 3, jobs.report.command"),
        ('["stock"]', '["stok"]', "Line 4, jobs.report.after"),
        ('interval = "60m"', 'after = ["report"]', "cycle: (report|stock) after"),
        ("[jobs.report]", "[job.report]", "Did you mean jobs"),
    ],
)
def test_a_bad_file_changes_nothing(old, new, message):
    before = state()
    with pytest.raises(BadFile, match=message):
        apply(FILE.replace(old, new) + '[calendars.off]\nwindows = "Sun"')
    assert state() == before and not Calendar.objects.exists()


def test_a_success_does_not_count_as_a_failure_once_the_file_waits_for_one():
    node, first = SteppedNode(), api.schedule("Work", name="first", interval=86400)
    api.schedule("Work", name="second", start="2090-01-01")
    follower = '[jobs.follower]\ncommand = "Work"\nafter = ["first", "second"]\n'
    apply(follower)
    assert node.run_due() == [first]

    apply(follower + 'when = "failure"')

    assert node.run_due() == []


def test_a_new_job_follows_a_one_off_that_has_ended():
    node, first = SteppedNode(), api.schedule("Work", name="first")
    assert node.run_due() == [first]

    apply('[jobs.follower]\ncommand = "Work"\nafter = ["first"]\n')

    assert node.run_due() == [Job.objects.get(name="follower").id]
