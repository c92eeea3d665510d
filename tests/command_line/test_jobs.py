import io
import json
import re
import shlex
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command

from jobs.models import Job, Node, Pool, Site
from jobs.store.keywords import KEYWORDS
from tests.support.cluster import ROOT
from tests.support.world import world  # noqa: F401


def jobs(line):
    out = io.StringIO()
    call_command("jobs", *shlex.split(line, comments=True), stdout=out, stderr=io.StringIO())
    return out.getvalue()


def data(line):
    return json.loads(jobs(f"{line} --json"))


def test_add_takes_every_keyword(capsys):
    with pytest.raises(SystemExit):
        jobs("add --help")
    flags = set(re.findall(r"--([\w-]+)", capsys.readouterr().out))
    assert {keyword.replace("_", "-") for keyword in KEYWORDS} - flags == {"command"}


def test_adding_a_broadcast_says_what_holds_it_up(db):
    notes = io.StringIO()
    call_command("jobs", "add", "Work", "--pool", "broadcast", stdout=io.StringIO(), stderr=notes)
    assert "No node is alive" in notes.getvalue()


def test_a_job_s_life(db):
    job_id = data(
        "add SyncStock warehouse=a full=1 --name stock --interval 1h --start 10m --title '\x1b]0;x\x07'"
    )["id"]
    assert data("change stock --retries 2 warehouse=b full=")["changed"]
    assert Job.objects.values_list("query", "retries", "interval").get() == ("warehouse=b", 2, 3600)
    for line in ("list", "show stock", "export", "pause stock --until 2h"):
        assert "]0;x" in (text := jobs(line)) and not re.search("[\x1b\x07]", text)
    assert [(row["id"], row["state"]) for row in data("list")] == [(job_id, "paused")]
    with pytest.raises(CommandError, match="no job 'nothing'"):
        jobs("resume stock nothing")
    with pytest.raises(CommandError, match="--retry-delay: Give seconds"):
        jobs("change stock --retry-delay soon")
    jobs("resume stock")
    assert len(data("show stock")["next_times"]) == 5
    jobs("delete stock")
    assert data("list") == []


def test_pausing_a_pool_or_everything(db):
    jobs("pause --pool default")
    jobs("pause --all --until 1h")
    assert Pool.objects.get(name="default").paused and Site.objects.get().paused_until
    with pytest.raises(CommandError, match="either"):
        jobs("pause")


def test_recover_refuses_a_copy_until_it_is_adopted(db):
    Site.objects.update(url="https://other.example.com")
    with pytest.raises(CommandError, match="jobs adopt"):
        jobs("recover")
    jobs("adopt")
    assert data("recover") == {"settled": 0, "sent": 0, "failed": 0}


def test_a_test_alert_is_sent(db, mailoutbox):
    assert data("test-alert ops@example.com") == [{"destination": "ops@example.com", "error": None}]
    assert mailoutbox[0].to == ["ops@example.com"]


def test_next_and_try_need_no_database(configure):
    lines = jobs("next --cron '30 2 * * *' --tz America/New_York --after 2027-03-13T00:00Z --count 2")
    assert lines == "2027-03-13T07:30:00+00:00\n2027-03-14T07:00:00+00:00\n"
    configure(SCHEDULER_SECRETS="API_KEY", API_KEY="two\nlines")
    result = data("try UseSecret key=API_KEY")
    assert (result["output"], result["returned"]) == (
        "the key is ********\n[50%] using ********\n",
        "got ********",
    )
    with pytest.raises(CommandError, match=r"\*\*\* was refused"):
        jobs("try UseSecret key=API_KEY fail=true")
    with pytest.raises(CommandError, match="returned -3"):
        jobs("try Work result=-3")


@pytest.mark.sqlite
def test_a_missing_database_gets_one_line(cluster):
    process = cluster.spawn("jobs", "list", DATABASE_URL="")
    assert process.popen.wait(60) == 1
    assert re.fullmatch(r"CommandError: There is no database at .* manage.py migrate\n", process.output)


def test_run_tail_kill_and_drain_with_a_node(cluster):
    cluster.start_node()
    jobs("add Work say=hello --name quick --start 1d")
    jobs("run quick")
    assert jobs("tail quick --follow") == "hello\n"
    job_id = data(f"add Work gate={cluster.folder / 'never'}")["id"]
    cluster.running_run(job_id)
    with pytest.raises(CommandError, match="Gave up waiting for 1 run"):
        jobs("drain --wait --timeout 0")
    jobs(f"kill {job_id}")
    assert data("drain --wait")["running"] == 0 and Node.objects.get().draining
    with pytest.raises(CommandError, match="killed"):
        jobs(f"tail {job_id} --follow")
    assert data(f"show {job_id}")["runs"][0]["result"] == "failed (killed)"


@pytest.mark.parametrize("page", ["command-line.md", "moving-in.md"])
def test_the_manual_s_samples_work_as_printed(page, db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "docs" / page).read_text()
    for name, content in re.findall(r"`([\w.]+)`:\n\n```\w+\n(.*?)```", text, re.DOTALL):
        Path(name).write_text(content)
    samples = re.findall(r"^\$ python manage.py jobs (.*)\n((?:[^$`\n].*\n)*)", text, re.MULTILINE)
    assert len(samples) > 2
    for line, printed in samples:
        assert printed in jobs(line)


def test_a_list_tells_of_calendars_and_broadcasts_as_the_console_does(world):  # noqa: F811
    rows = {row["id"]: row for row in data("list")}
    assert rows[world.shop.job]["schedule"] == "Every hour, if its calendar allows"
    assert rows[world.broadcast]["last_result"] == "running, 0 of 1 node"
