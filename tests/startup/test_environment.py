import os
import stat
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
from django.core.exceptions import ImproperlyConfigured

from jobs.conf import parse_config
from scheduler_admin import environment
from tests.support.samples import samples

pytestmark = pytest.mark.sqlite


@pytest.fixture(autouse=True)
def _own_environment():
    with mock.patch.dict(os.environ, clear=True):
        yield


def read_all(folder):
    return (
        environment.database(folder),
        environment.email(),
        environment.time_zone(),
        environment.sender(None),
    )


@pytest.mark.parametrize(
    "assignment",
    [
        "DATABASE_URL=mysql://shop:hunter2@db/shop",
        "DATABASE_URL=postgres://shop:hunter2@db",
        "DATABASE_URL=postgres://shop:hunter2@db:port/shop",
        "DATABASE_URL=postgres://shop:hunter2#x@db/shop",
        "DATABASE_URL=postgres://shop:12/hunter2@db/shop",
        "DATABASE_URL=postgres://db/shop?hunter2=on",
        "DATABASE_URL=sqlite://:memory:",
        "DATABASE_URL=sqlite:///",
        "EMAIL_URL=mail.example.com",
        "EMAIL_URL=smtp://",
        "EMAIL_URL=smtp://shop:hunter2#x@mail",
        "EMAIL_URL=smtp://shop:12/hunter2@mail",
        "TIME_ZONE=Europe/Berlim",
        "DEFAULT_FROM_EMAIL=scheduler",
    ],
)
def test_a_bad_value_is_named_and_no_password_is_quoted(tmp_path, assignment):
    name, _, os.environ[name] = assignment.partition("=")
    with pytest.raises(ImproperlyConfigured, match=f"^{name}") as caught:
        read_all(tmp_path)
    assert "hunter2" not in str(caught.value)


def test_a_postgres_url_keeps_its_escapes_and_options(tmp_path):
    os.environ["DATABASE_URL"] = "postgresql://shop:a%2F+b@db:6432/jobs?sslmode=require&connect_timeout=9"
    found = environment.database(tmp_path)
    assert (found["PASSWORD"], found["PORT"], found["NAME"]) == ("a/+b", 6432, "jobs")
    assert found["OPTIONS"] == {"sslmode": "require", "connect_timeout": 9}


@pytest.mark.parametrize(
    ("url", "port", "starttls", "ssl"),
    [
        ("smtp://mail", 25, False, False),
        ("smtp+tls://mail", 587, True, False),
        ("smtp+ssl://mail", 465, False, True),
        ("smtps://mail:465", 465, False, True),
    ],
)
def test_mail_ports_and_encryption(url, port, starttls, ssl):
    os.environ["EMAIL_URL"] = url
    found = {"EMAIL_USE_TLS": False, "EMAIL_USE_SSL": False} | environment.email()
    assert (found["EMAIL_PORT"], found["EMAIL_USE_TLS"], found["EMAIL_USE_SSL"]) == (port, starttls, ssl)


def test_the_sender_follows_the_consoles_name_but_not_a_bare_address():
    senders = map(environment.sender, ["https://jobs.example.com", "http://10.0.0.1", "http://[::1]", None])
    assert list(senders) == ["scheduler@jobs.example.com", *["scheduler@localhost"] * 3]


def test_one_key_is_made_for_all_who_start_together_and_only_its_owner_reads_it(tmp_path):
    folder = parse_config({"DATA_DIR": tmp_path / "new" / "var"}).make_data_dir()
    with ThreadPoolExecutor(8) as threads:
        (key,) = set(threads.map(environment.secret_key, [folder] * 8))
    assert len(key) >= 50
    assert [stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.iterdir())] == [0o700, 0o600]


def test_a_data_folder_that_cannot_be_used_is_named(tmp_path):
    (tmp_path / "secret_key").touch()
    with pytest.raises(ImproperlyConfigured, match=r"secret_key is empty\. Delete it"):
        environment.secret_key(tmp_path)
    with pytest.raises(ImproperlyConfigured, match=r"^SCHEDULER_DATA_DIR: cannot create"):
        parse_config({"DATA_DIR": tmp_path / "secret_key"}).make_data_dir()
    with pytest.raises(ImproperlyConfigured, match=r"^SCHEDULER_DATA_DIR: cannot use"):
        environment.secret_key(tmp_path / "secret_key")


def test_dotenv_as_editors_save_it_yields_to_the_environment(tmp_path):
    text = "\ufeffA=1\r\n\r\n# note\r\nexport B = 'x # y' # why\r\nC=pa$$word\r\nD=file\r\nA=2\r\nE=\r\n"
    (tmp_path / ".env").write_bytes(text.encode())
    os.environ["D"] = "environment"
    environment.read_dotenv(tmp_path / ".env")
    assert [os.environ[name] for name in "ABCDE"] == ["2", "x # y", "pa$$word", "environment", ""]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"A=1\n\n\nSECRET_KEY hunter2\n", "line 4: write NAME=value"),
        (b"A=1\nhunter2\n", "line 2"),
        (b'SECRET_KEY="hunter2\nA=1\n', "line 1"),
        (b"A=hunter2\0\n", "line 1"),
        ("A=hunter2".encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_a_bad_dotenv_is_refused_whole(tmp_path, content, message):
    (tmp_path / ".env").write_bytes(content)
    with pytest.raises(ImproperlyConfigured, match=message) as caught:
        environment.read_dotenv(tmp_path / ".env")
    assert "hunter2" not in str(caught.value)
    assert "A" not in os.environ


def test_the_manuals_dotenv_works(tmp_path):
    (tmp_path / ".env").write_text(samples("settings.md", "dotenv")[0])
    environment.read_dotenv(tmp_path / ".env")
    database, mail, zone, _ = read_all(tmp_path)
    assert (database["PASSWORD"], mail["EMAIL_PORT"], zone) == ("p@ssword", 587, "Europe/Berlin")
    assert parse_config({}).modules == ("shop.commands", "reports.commands")
