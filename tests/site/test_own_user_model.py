"""A host project whose users sign in by mail address, and have neither `username` nor `is_superuser`."""

import subprocess
import sys

import pytest

from tests.support.cluster import ROOT

MODELS = """
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models

class Person(AbstractBaseUser):
    USERNAME_FIELD = EMAIL_FIELD = "address"
    address = models.EmailField(unique=True)
    is_active = models.BooleanField(default=True)
    objects = BaseUserManager()
"""

SCRIPT = """
import django
from django.conf import settings
from django.core.management import call_command

contrib = [f"django.contrib.{name}" for name in ("admin", "auth", "contenttypes")]
settings.configure(
    SECRET_KEY="host",
    INSTALLED_APPS=[*contrib, "accounts", "django_q", "jobs"],
    AUTH_USER_MODEL="accounts.Person",
    DEFAULT_AUTO_FIELD="django.db.models.AutoField",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    EMAIL_BACKEND="django.core.mail.backends.dummy.EmailBackend",
    Q_CLUSTER={"timeout": 60, "retry": 90},
)
django.setup()
call_command("makemigrations", "accounts", verbosity=0)
call_command("migrate", verbosity=0)

from django.contrib import admin
from django_q.models import Schedule
from jobs.domain.access import Actor
from jobs.reports.members import find_members
from jobs.store import invitations, people, tokens

assert admin.site.is_registered(Schedule)
program = Actor("program", "python")
invitation = invitations.invite("desk@example.com", "", 0, "viewer", program)
assert "/welcome/" in invitation.link
assert [member.address for member in find_members("desk")] == ["desk@example.com"]
token = tokens.create_token("script", program, member_id=invitation.member_id)
assert tokens.actor_for_token(token.text).sees_site
people.set_active(invitation.member_id, False, program)
assert tokens.actor_for_token(token.text) is None
people.reset_password("desk@example.com", program)
assert tokens.actor_for_token(token.text)
"""


@pytest.mark.sqlite
def test_members_work_and_the_hosts_admin_is_left_alone(tmp_path):
    (tmp_path / "accounts").mkdir()
    (tmp_path / "accounts" / "__init__.py").touch()
    (tmp_path / "accounts" / "models.py").write_text(MODELS)
    command = [sys.executable, "-c", SCRIPT]
    done = subprocess.run(
        command, cwd=tmp_path, env={"PYTHONPATH": str(ROOT)}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
