"""The samples in docs/operations.md, with only their ports and paths replaced."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.packaging.installing import Browser
from tests.support.cluster import Cluster
from tests.support.postgres import Postgres, find_binaries, free_port
from tests.support.samples import samples
from tests.support.waiting import wait_for


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


class Site(Cluster):
    """An installation with a database of its own."""

    def __init__(self, folder):
        super().__init__(folder)
        self.variables = {"DATABASE_URL": ""}

    def environment(self, **variables):
        return super().environment(**self.variables | variables)

    def manage(self, *arguments):
        process = self.spawn(*arguments)
        return process.popen.wait(120), process.output

    def schedule(self):
        code = f"from jobs import api; api.schedule('Work', {{'log': {self.log!r}}})"
        assert self.manage("shell", "-c", code)[0] == 0

    def run_sample(self, word):
        (text,) = [text for text in samples("operations.md", "sh") if word in text]
        path = os.pathsep.join([str(find_binaries() or "/usr/bin"), os.environ["PATH"]])
        subprocess.run(["sh", "-ec", text], cwd=self.folder, env=self.environment(PATH=path), check=True)


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path) as site:
        yield site


@pytest.fixture(scope="module")
def postgres():
    with Postgres(durable=False) as server:
        yield server


@contextmanager
def listening(port, *command):
    def answers():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen(command) as server:
        try:
            wait_for(lambda: answers() or server.poll() is not None)
            yield
        finally:
            server.terminate()


@pytest.fixture
def open_folder():
    """For a server that gives up root, and then could not enter pytest's folders."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        Path(name).chmod(0o755)
        yield Path(name)


def restore_and_adopt(site, back_up, restore, lose_the_database):
    site.variables["SCHEDULER_URL"] = "https://production.example.com"
    site.manage("migrate")
    site.start_node().stop()
    site.schedule()
    site.run_sample(back_up)
    lose_the_database()
    site.run_sample(restore)

    site.variables["SCHEDULER_URL"] = "https://staging.example.com"
    status, output = site.manage("runscheduler")
    assert status == 1 and "jobs adopt" in output
    assert site.manage("jobs", "adopt")[0] == 0
    site.schedule()
    site.start_node()
    wait_for(lambda: len(site.events("end")) == 2)
    return sorted(event["job"] for event in site.events("start"))


@needs("sqlite3")
@pytest.mark.sqlite
def test_sqlite_is_backed_up_and_restored(site):
    assert restore_and_adopt(site, '".backup', '".restore', site.schedule) == [1, 2]


@pytest.mark.postgres
def test_postgres_is_backed_up_and_restored(site, postgres):
    def use(name):
        site.variables["DATABASE_URL"] = postgres.create_database(name)

    use("production")
    assert restore_and_adopt(site, "pg_dump", "pg_restore", lambda: use("staging")) == [1, 2]


@needs("pgbouncer")
@pytest.mark.postgres
def test_migrating_and_running_through_pgbouncer(site, postgres, open_folder):
    postgres.create_database("scheduler")
    port, users, settings = free_port(), open_folder / "users", open_folder / "pgbouncer.ini"
    users.write_text('"postgres" "secret"\n')
    (text,) = samples("operations.md", "ini")
    text = (
        re.sub("/etc/.*", str(users), text).replace("5432", str(postgres.port)).replace("= 6432", f"= {port}")
    )
    settings.write_text(text + "unix_socket_dir =\n" + ("user = nobody\n" if os.geteuid() == 0 else ""))
    site.variables["DATABASE_URL"] = f"postgres://postgres:secret@127.0.0.1:{port}/scheduler"
    with listening(port, "pgbouncer", settings), site:
        assert site.manage("migrate")[0] == 0
        site.start_node()
        site.schedule()
        assert wait_for(lambda: site.events("end"))[0]["job"] == 1


@needs("nginx")
@pytest.mark.sqlite
def test_signing_in_through_nginx(site, open_folder):
    port, inner = free_port(), f"127.0.0.1:{free_port()}"
    (location,) = samples("operations.md", "nginx")
    folders = "".join(
        f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    server = f"server {{ listen 127.0.0.1:{port}; {location.replace('127.0.0.1:8000', inner)} }}"
    (open_folder / "nginx.conf").write_text(
        f"daemon off; pid pid; events {{}} http {{ access_log off; {folders} {server} }}"
    )
    url = f"http://scheduler.example.com:{port}"
    variables = {"SCHEDULER_URL": url, "SCHEDULER_TRUSTED_PROXIES": "127.0.0.1", "SCHEDULER_ENABLED": "false"}
    console = site.spawn("serve", "--bind", inner, **variables)
    console.wait_until_it_says("is ready")
    with (
        listening(port, "nginx", "-e", "stderr", "-p", open_folder, "-c", "nginx.conf"),
        Browser(f"http://127.0.0.1:{port}") as browser,
    ):
        browser.headers.update({"Host": url.removeprefix("http://"), "Origin": url})
        password = re.search(r"Password: (\S+)", console.output)[1]
        assert browser.submit("/", username="admin", password=password).url.path == "/status/"
        assert [browser.get(path).status_code for path in ("/healthz", "/healthz?console")] == [503, 200]
