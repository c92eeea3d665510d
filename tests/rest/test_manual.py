"""The samples in docs/http-api.md, against a real server."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from jobs.models import Job
from tests.support.samples import samples

pytestmark = pytest.mark.sqlite


@pytest.fixture
def run(live_server, call):
    def run(*command):
        environment = os.environ | {"TOKEN": call.token, "SCHEDULER_URL": live_server.url, "no_proxy": "*"}
        return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout

    return run


@pytest.mark.skipif(not (shutil.which("curl") and shutil.which("jq")), reason="curl or jq is not installed")
def test_the_shell_samples(run):
    run("sh", "-ec", "".join(samples("http-api.md", "sh")))
    north, south = Job.objects.filter(command="SyncStock").order_by("id")
    assert (north.retries, north.retry_delay, north.priority, north.status) == (3, 300, 8, "D")
    assert north.audit.filter(action="run now").exists()
    assert (south.query, south.interval, south.start.hour) == ("warehouse=south", 86400, 23)


def test_the_python_sample(run, world):
    assert f"{world.shop.job} error outdoor broke" in run(
        sys.executable, "-c", *samples("http-api.md", "python")
    )


def test_the_error_sample(call):
    printed = json.loads(*samples("http-api.md", "json"))
    assert call.refused(422, "POST /jobs", {"command": "SyncStok"}) == printed
