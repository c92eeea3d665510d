import io
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from django.utils import timezone
from django_q.models import Schedule

from jobs.catalog.queries import parse_query
from jobs.domain.access import SCHEDULER
from jobs.domain.errors import Invalid, Refused
from jobs.models import Job, NextRun, Store
from jobs.transfer.arrivals import Options
from jobs.transfer.files import LARGEST_FILE, BadFile, read_bytes
from jobs.transfer.importing import import_django_q, import_file

pytestmark = pytest.mark.django_db

SAMPLES = Path(__file__).parent / "samples"
HEADER = "SCCPATHINFO,SCCSTART,SCCINTERVAL\n"


def load(text, dry_run=False, **options):
    data = text.encode() if isinstance(text, str) else text
    return import_file(data, Options(**options), SCHEDULER, dry_run=dry_run)


def test_a_schconfig_export_arrives_paused_and_only_once():
    data = (SAMPLES / "schconfig.csv").read_bytes()
    assert len(load(data, dry_run=True).added) == 2
    assert not Job.objects.exists() and not Store.objects.filter(id=10151).exists()
    report = load(data, timezone="Europe/Berlin")
    stock, orders = Job.objects.order_by("id")
    assert (stock.status, stock.start, stock.retries) == ("P", datetime(2025, 1, 14, 4, tzinfo=UTC), 2)
    assert (orders.store_id, orders.host, orders.interval) == (10151, "app1", 60)
    assert [each.place for each in report.left_out] == ["Line 4", "Line 5", "Line 6"]
    assert any("no command ReleaseOrders" in warning for warning in report.warnings)
    assert (len(load(data).known), Job.objects.count()) == (2, 2)


@pytest.mark.parametrize("store", [0, 10101])
def test_a_check_that_is_not_written_yet_is_a_warning(store):
    row = f"{store},com.shop.CheckStockCmd,Work,2025-01-14 05:00,60"
    report = load(f"STOREENT_ID,INTERFACENAME,{HEADER}{row}")
    assert any("no check com.shop.CheckStockCmd" in warning for warning in report.warnings)


def test_an_old_job_begins_at_its_next_time_with_no_backlog():
    now = timezone.now()
    start = (now - timedelta(days=730)).replace(microsecond=0)
    load(f"SCCPATHINFO,SCCSTART,SCCINTERVAL,SCCSEQUENCE\nWork,{start},60,1", activate=True)
    row = NextRun.objects.get()
    assert now - timedelta(seconds=5) < row.start <= timezone.now() + timedelta(seconds=60)
    assert (row.job.start, row.job.status, (row.start - start).seconds % 60) == (start, "A", 0)


FORMS = {
    "db2 del": '+0000007.,,-1000,0,0,0,"Work",,"2025-01-14-17.00.00.000000",'
    '+0086400.,0,0,"A","default   ",,"für, uns",1\n\x1a',
    "db2 clp": "SCCPATHINFO SCCSTART                   SCCINTERVAL SCCQUERY SCCDESCRIPTION\n"
    "----------- -------------------------- ----------- -------- --------------\n"
    "Work        2025-01-14-17.00.00.000000       86400 -        für, uns\n\n  1 record(s) selected.\n",
    "sqlplus": "SQL> select sccpathinfo, sccstart from schconfig;\n\n"
    "SCCPATHINFO,SCCSTART                    ,SCCINTERVAL,S,SCCDESCRIPTION\n"
    "-----------,----------------------------,-----------,-,--------------\n"
    "Work       ,14-JAN-25 05.00.00.000000 PM,      86400,A,für, uns\n"
    "Work       ,14-JAN-25 05.00.00.000000 PM,      86400,D,\n\n2 rows selected.\n\nSQL> spool off\n",
    "german sheet": "Jobs;;;\r\n;;;\r\nsccpathinfo;sccstart;sccinterval;sccdescription\r\n"
    "Work;14.01.2025 17:00;86.400;für, uns\r\n;;;\r\n".encode("cp1252"),
    "unicode text": "SCCPATHINFO\tSCCSTART\tSCCINTERVAL\tSCCDESCRIPTION\r\n"
    'Work\t1/14/2025 5:00 PM\t8.64E+04\t"für, uns"\r\n'.encode("utf-16"),
    "serial": '\ufeffSCCPATHINFO,SCCSTART,SCCINTERVAL,SCCDESCRIPTION\nWork,45671.7083333,"86,400","für, uns"',
}


@pytest.mark.parametrize("form", FORMS)
def test_each_program_s_own_form_gives_the_same_job(form):
    load(FORMS[form])
    fields = Job.objects.values_list("command", "start", "interval", "query", "description").get()
    assert fields == ("Work", datetime(2025, 1, 14, 17, tzinfo=UTC), 86400, None, "für, uns")


@pytest.mark.parametrize("text", ["−1000", "encoding=windows-1252 für", "5 € → 6 €"])
def test_utf_8_is_never_taken_for_another_encoding(text):
    report = load(f"SCCPATHINFO,SCCSTART,SCCINTERVAL,SCCDESCRIPTION\nWork,2025-01-14 05:00,60,{text}\n")
    assert (Job.objects.get().description, report.warnings) == (text, {})


@pytest.mark.parametrize("encoding", ["klingon", "zlib", "bz2", "hex"])
def test_a_codec_that_is_no_text_encoding_is_refused(encoding):
    with pytest.raises(Invalid, match="There is no encoding"):
        load(HEADER, encoding=encoding)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("Work,01/02/2025 05:00,60", r"Line 3, column SCCSTART: '01/02/2025 05:00' could be .*--date-order"),
        ("Work,00:00.0,60", "Line 3, column SCCSTART: .* spreadsheet"),
        ("Work,2025-02-30 05:00,60", "Line 3, column SCCSTART: .* not a time"),
        ("Work,2025-01-01 05:00,60.000", "Line 3, column SCCINTERVAL: .* 60 or 60000"),
        ("Work,2025-01-01 05:00,-5", "Line 3, column SCCINTERVAL"),
        ("Work,2025-01-01 05:00", "Line 3, column 3: The row has 2 of 3"),
        ('Work,2025-01-01 05:00,"60', "Line 3, column 3: A quote"),
        (",2025-01-01 05:00,60", "Line 3, column SCCPATHINFO"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_imported(row, message):
    with pytest.raises(BadFile, match=message):
        load(f"{HEADER}Work,2025-01-01 05:00,60\n{row}\n")
    assert not Job.objects.exists()


@pytest.mark.parametrize("key", ["#N/A", "about 7"])
def test_a_damaged_first_row_with_no_header_is_not_taken_for_a_title(key):
    rest = ",,-1000,0,0,0,Work,,2025-01-14-17.00.00.000000,60,0,0,A,,,,1,\n"
    with pytest.raises(BadFile, match="Line 2, column SCCJOBREFNUM"):
        load(f"Our jobs\n{key}{rest}8.0{rest}")


def test_another_row_or_an_option_settles_the_order_of_a_date():
    load(f"{HEADER}Work,01/02/2025 05:00,60\nWork,13/02/2025 05:00,60")
    load(f"{HEADER}Work,01/02/2025 05:00,30", date_order="mdy")
    assert [job.start.month for job in Job.objects.order_by("id")] == [2, 2, 1]


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "large").open("w+b") as file, pytest.raises(Refused, match="50 MB"):
        file.truncate(LARGEST_FILE + 1)
        read_bytes(file)
    assert read_bytes(io.BytesIO(b"small")) == b"small"


def test_a_crontab_keeps_its_meaning():
    data = (SAMPLES / "crontab").read_bytes()
    with pytest.raises(Invalid, match="host"):
        load(data)
    assert len(load(data, host="web1").left_out) == 1
    backup, sort = Job.objects.order_by("id")
    shared = {"env": "PATH=/usr/bin:/bin", "shell": "/bin/bash", "cwd": "~"}
    assert parse_query(backup.query) == {"command": "backup --to /srv/$(date +%F)", **shared}
    assert parse_query(sort.query) == {"command": "sort", "stdin": "pear\näpple\n", **shared}
    assert (backup.sender, backup.mail_output, backup.timezone, backup.host) == (
        "ops@example.com",
        True,
        None,
        "web1",
    )
    assert (sort.sender, sort.mail_output, sort.timezone) == (None, False, "Europe/Berlin")
    assert (len(load(data, host="web1").added), len(load(data, host="web2").added)) == (0, 2)


def test_a_system_crontab_has_a_user_column():
    report = load("17 *\t* * *\troot    cd / && run-parts /etc/cron.hourly\n", host="web1")
    assert parse_query(Job.objects.get().query)["command"] == "cd / && run-parts /etc/cron.hourly"
    assert any("as root" in warning for warning in report.warnings)
    with pytest.raises(BadFile, match=r"Line 2, column 3: .*bad minute"):
        load("@daily a\n  61 * * * * b\n", host="web1")


def test_django_q_schedules_become_python_calls():
    soon = datetime(2090, 3, 31, 6, 15, tzinfo=UTC)
    add = Schedule.objects.create
    add(
        func="shop.a",
        args="1, 'two'",
        kwargs="x=[1], q_options={'timeout': 9}",
        schedule_type="Q",
        next_run=soon,
    )
    add(
        func="shop.b",
        args="[1]",
        kwargs="{'y': None}",
        schedule_type="I",
        minutes=5,
        repeats=3,
        next_run=soon,
    )
    add(func="shop.c", schedule_type="D", repeats=0)
    assert len(import_django_q(Options(), SCHEDULER).left_out) == 1
    first, second = Job.objects.order_by("id")
    assert parse_query(first.query) == {"function": "shop.a", "args": '[1, "two"]', "kwargs": '{"x": [1]}'}
    assert (first.cron, first.timeout, first.next_run.start) == ("15 6 L 3,6,9,12 *", 9, soon)
    assert (parse_query(second.query)["args"], second.end) == ("[[1]]", soon + timedelta(minutes=10))
    assert not import_django_q(Options(), SCHEDULER).added
    bad = add(func="shop.d", args="{1: 2}", schedule_type="H")
    with pytest.raises(BadFile, match=f"Schedule {bad.id}, column args"):
        import_django_q(Options(), SCHEDULER)


def test_the_page_previews_and_then_imports(client, admin_user, django_user_model):
    def upload(data):
        return client.post("/import/", {"file": io.BytesIO(data)})

    client.force_login(django_user_model.objects.create_user("outsider"))
    assert upload(b"x").status_code == 403
    client.force_login(admin_user)
    assert b"Line 2, column SCCSTART" in upload(f"{HEADER}Work,<b>,60".encode()).content
    assert b"host name" in upload(b"@daily true").content
    preview = upload((SAMPLES / "schconfig.csv").read_bytes())
    assert b"Import 2 jobs" in preview.content and not Job.objects.exists()
    client.post("/import/", {"preview": "another"})
    assert not Job.objects.exists()
    client.post("/import/", {"preview": preview.context["preview"]})
    assert Job.objects.count() == 2
