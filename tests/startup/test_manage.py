"""What a real start prints."""

import subprocess
import sys

import pytest

from jobs import __version__
from tests.support.cluster import ROOT, Cluster

pytestmark = pytest.mark.sqlite


def manage(folder, *arguments, **variables):
    environment = Cluster(folder).environment(**{"DATABASE_URL": "", "SCHEDULER_MODULES": "", **variables})
    command = [sys.executable, ROOT / "manage.py", *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize(
    ("command", "file", "content", "message"),
    [
        (
            "serve",
            ".env",
            "SCHEDULER_LEASE_SECONDS=soon",
            "SCHEDULER_LEASE_SECONDS: give a number of seconds",
        ),
        ("migrate", ".env", "oops", ".env, line 1: write NAME=value"),
        ("runscheduler", ".env", "DATABASE_URL", ".env, line 1"),
        ("runscheduler", "scheduled.py", "\nraise OSError('two\\nlines')", "scheduled.py:2). Mend it"),
        ("serve", "scheduled.py", "import sys; sys.exit()", "'scheduled' cannot be imported (SystemExit"),
    ],
)
def test_a_bad_start_prints_one_line(tmp_path, command, file, content, message):
    (tmp_path / file).write_text(content)
    result = manage(tmp_path, command)
    (line,) = (result.stdout + result.stderr).splitlines()
    assert result.returncode == 1
    assert message in line


def test_the_test_settings_ignore_a_developers_dotenv(tmp_path):
    (tmp_path / ".env").write_text("SCHEDULER_ALERT_TO=ops@example.com\nSECRET_KEY=mine\n")
    code = "from jobs.conf import *; print(config().alert_to, settings.SECRET_KEY == 'mine')"
    result = manage(tmp_path, "shell", "--settings=tests.settings", "--no-imports", "-c", code)
    assert result.stdout == "() False\n", result.stderr


def test_the_version_is_the_products(tmp_path):
    assert manage(tmp_path, "--version").stdout == f"{__version__}\n"


def test_an_export_is_utf_8_in_any_locale(tmp_path):
    manage(tmp_path, "migrate")
    manage(tmp_path, "jobs", "add", "CleanJob", "days=7", "--interval", "1d", "--title", "Café")
    result = manage(tmp_path, "jobs", "export", LC_ALL="C", PYTHONUTF8=0, PYTHONCOERCECLOCALE=0)
    assert 'title = "Café"' in result.stdout, result.stderr
