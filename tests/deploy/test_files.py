"""What must hold in deploy/ for jobs to drain. No systemd or Docker engine is needed, or run."""

from configparser import ConfigParser

import pytest
import yaml

from jobs.domain.spellings import parse_seconds
from tests.support.cluster import ROOT

pytestmark = pytest.mark.sqlite


def test_systemd_signals_only_the_node_and_outwaits_its_drain():
    unit = ConfigParser()
    unit.read(ROOT / "deploy/scheduler-node.service")
    service = unit["Service"]
    assert service["KillMode"] == "mixed"
    assert int(service["TimeoutStopSec"]) > int(
        service["Environment"].removeprefix("SCHEDULER_DRAIN_SECONDS=")
    )


def test_compose_outwaits_the_drain_and_has_no_default_password():
    services = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())["services"]
    for node in (services["node-a"], services["node-b"]):
        variables = node["environment"]
        assert parse_seconds(node["stop_grace_period"]) > variables["SCHEDULER_DRAIN_SECONDS"]
        assert "${POSTGRES_PASSWORD:?" in variables["DATABASE_URL"]
        assert variables["SECRET_KEY"].startswith("${SECRET_KEY:?")
