import re
import shutil
import tarfile
import zipfile

import pytest

from tests.packaging.installing import Browser, copy_checkout, install, run, running
from tests.support.cluster import ROOT
from tests.support.postgres import free_port
from tests.support.waiting import wait_for

pytestmark = pytest.mark.sqlite
COMMANDS = """
from jobs.api import command

@command("Greet")
def greet(run):
    print("hello from", "the package")
"""


@pytest.fixture
def from_git(tmp_path):
    checkout = copy_checkout(tmp_path / "checkout")
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    for arguments in (("init",), ("add", "."), (*author, "commit", "--message=All")):
        run("git", *arguments, cwd=checkout)
    programs = install(f"git+{checkout.as_uri()}", tmp_path / "venv")
    shutil.rmtree(checkout)
    return programs


@pytest.mark.parametrize("source", ["installed", "from_git"])
def test_serve_runs_a_job_and_shows_it_with_its_styles(request, tmp_path, source):
    program, bind = request.getfixturevalue(source) / "scheduler-admin", f"127.0.0.1:{free_port()}"
    (tmp_path / "scheduled.py").write_text(COMMANDS)
    with (
        running(program, "serve", "--bind", bind, cwd=tmp_path, until="is ready") as output,
        Browser(f"http://{bind}") as browser,
    ):
        browser.submit("/", username="admin", password=re.search(r"Password: (\S+)", output())[1])
        run(program, "jobs", "add", "Greet", cwd=tmp_path)
        wait_for(lambda: "hello from the package" in browser.get("/runs/1/").text)
        assert "Greet" in browser.page("/status/runs/")
        assert "create_job" in browser.page("/api/docs")
        assert "Scheduler" in browser.page("/admin/")
        assert browser.get("/healthz").status_code == 200
    modes = {path.name: path.stat().st_mode & 0o777 for path in (tmp_path / "var", *tmp_path.glob("var/s*"))}
    assert modes.items() >= {"var": 0o700, "secret_key": 0o600, "scheduler.sqlite3": 0o600}.items()


def test_the_package_asks_for_its_libraries_and_holds_nothing_else(wheel):
    with zipfile.ZipFile(wheel) as archive:
        tops = {name.partition("/")[0] for name in archive.namelist()}
        (details,) = tops - {"jobs", "scheduler_admin"}
        metadata = archive.read(f"{details}/METADATA").decode()
    required = re.findall(r"^Requires-Dist: ([\w-]+)", metadata, re.MULTILINE)
    assert sorted(required) == sorted(re.findall(r"^[\w-]+", (ROOT / "requirements.txt").read_text(), re.M))
    with tarfile.open(next(wheel.parent.glob("*.tar.gz"))) as sources:
        assert not [name for name in sources.getnames() if name.endswith("/.env")]
