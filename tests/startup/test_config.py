import re
from datetime import timedelta
from ipaddress import ip_network
from pathlib import Path

import pytest
from django.core.exceptions import ImproperlyConfigured

from jobs import checks
from jobs.conf import PARSERS, config, parse_config
from tests.support.cluster import ROOT

pytestmark = pytest.mark.sqlite
CREDENTIAL = "postgres://shop:hunter2@db/shop"
TAKE_ANY_TEXT = ("DATA_DIR", "ALERT_TO", "MANAGEMENT_COMMANDS", "CALL_PREFIXES")


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("URL", " https://Jobs.Example.com:443/console/ ", "https://jobs.example.com/console"),
        ("URL", "http://[::1]:8080", "http://[::1]:8080"),
        ("TRUSTED_PROXIES", "::1, 10.1.2.3/8", (ip_network("::1"), ip_network("10.0.0.0/8"))),
        ("MODULES", "shop.commands, reports,", ("shop.commands", "reports")),
        ("ALERT_TO", "ops@example.com,json://host/hook", ("ops@example.com", "json://host/hook")),
        ("ENABLED", "No", False),
        ("LOG_LEVEL", "debug", "DEBUG"),
        ("LEASE_SECONDS", "2.5", 2.5),
        ("LEASE_SECONDS", "5m", 300),
        ("LEASE_SECONDS", "", 120),
        ("DRAIN_SECONDS", "0", 0),
        (
            "DATABASES",
            "a=postgres://h1,h2/a, b = postgresql://h/b",
            {"a": "postgres://h1,h2/a", "b": "postgresql://h/b"},
        ),
        ("SECRETS", "KEY,KEY@Outlet", {("KEY", ""), ("KEY", "Outlet")}),
        ("DATA_DIR", "~/jobs", (Path.home() / "jobs").resolve()),
    ],
)
def test_reads_the_environment(configure, name, text, value):
    configure(**{f"SCHEDULER_{name}": text})
    assert getattr(config(), name.lower()) == value


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, CREDENTIAL) for name in PARSERS if name not in TAKE_ANY_TEXT),
        *((name, object()) for name in PARSERS),
        ("URL", "https://admin:hunter2"),
        ("URL", "https://:hunter2@example.com"),
        ("URL", "scheduler.example.com"),
        ("MODULES", "commands.py"),
        ("ALERT_TO", "ops@example.com,hunter2"),
        ("LEASE_SECONDS", "0"),
        ("LEASE_SECONDS", "nan"),
        ("LEASE_SECONDS", True),
        ("DRAIN_SECONDS", "-1"),
        ("DATABASES", "shop=mysql://shop:hunter2@db/shop"),
        ("DATABASES", f"shop={CREDENTIAL},shop={CREDENTIAL}"),
        ("ENDPOINTS", "shop=https://"),
        ("SECRETS", "KEY=hunter2"),
        ("SECRETS", "KEY@"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_a_bad_value_gets_its_name_and_a_remedy_and_is_not_quoted(name, value):
    with pytest.raises(ImproperlyConfigured, match=rf"^SCHEDULER_{name}: .*(give|must|list|Keep)") as caught:
        parse_config({name: value})
    assert "hunter2" not in str(caught.value)


def test_the_dict_wins_over_the_environment_and_takes_python_values(configure, settings):
    settings.SCHEDULER = {
        "LEASE_SECONDS": timedelta(minutes=1),
        "SCHEDULER_ENABLED": False,
        "modules": ["shop.commands"],
        "ENDPOINTS": {"shop": "https://shop.example.com"},
    }
    configure(SCHEDULER_LEASE_SECONDS=5, SCHEDULER_LOG_LEVEL="ERROR")
    found = config()
    assert (found.lease_seconds, found.enabled, found.log_level) == (60, False, "ERROR")
    assert (found.modules, found.endpoints) == (("shop.commands",), {"shop": "https://shop.example.com"})


@pytest.mark.parametrize(
    ("given", "message"),
    [({"ALERTS_TO": []}, "Did you mean ALERT_TO"), ({1: 2}, "It takes: DATA_DIR"), ([], "must be a dict")],
)
def test_a_bad_dict_is_refused(given, message):
    with pytest.raises(ImproperlyConfigured, match=message):
        parse_config(given)


def test_printing_the_settings_shows_no_credential():
    assert "hunter2" not in repr(parse_config({"DATABASES": f"shop={CREDENTIAL}"}))


def test_a_misspelt_variable_is_a_warning_and_a_strangers_is_not(configure):
    configure(SCHEDULER_ALERTS_TO="ops@example.com", SCHEDULER_SERVICE_HOST="x", SCHEDULER_BOUND_URL="x")
    assert [warning.hint for warning in checks.check_spelling()] == ["Did you mean SCHEDULER_ALERT_TO?"]


def test_checks_name_what_a_host_project_lacks(settings):
    assert checks.check_setup() == []
    settings.USE_TZ = False
    settings.INSTALLED_APPS = [app for app in settings.INSTALLED_APPS if app != "django_q"]
    assert [error.id for error in checks.check_setup()] == ["jobs.E002", "jobs.E004"]


def test_the_manual_lists_every_setting():
    listed = re.findall(r"^\| `SCHEDULER_(\w+)`", (ROOT / "docs/settings.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(PARSERS)
