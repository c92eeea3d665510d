"""The standalone settings, kept away from the developer's own data, mail server and commands."""

import atexit
import contextlib
import os
import shutil
import tempfile

import scheduler_admin.environment  # noqa: F401  Found before the working folder changes, below.

for _name in list(os.environ):
    if _name.startswith("SCHEDULER_") or _name in ("SECRET_KEY", "DEFAULT_FROM_EMAIL"):
        del os.environ[_name]
_data_dir = tempfile.mkdtemp(prefix="scheduler-tests-")
_owner = os.getpid()


@atexit.register
def _remove_data_dir() -> None:
    if os.getpid() == _owner:  # Not in a fork.
        shutil.rmtree(_data_dir, ignore_errors=True)


os.environ.update(
    SCHEDULER_DATA_DIR=_data_dir,
    SCHEDULER_MODULES="tests.support.commands",
    DATABASE_URL=os.environ.get("TEST_DATABASE_URL", ""),
    EMAIL_URL="",
    TIME_ZONE="UTC",
)

with contextlib.chdir(_data_dir):  # Where there is no `.env`.
    from scheduler_admin.settings import *  # noqa: F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
if "sqlite" in DATABASES["default"]["ENGINE"]:  # noqa: F405
    # A file, so that real nodes can share it.
    DATABASES["default"]["TEST"] = {"NAME": f"{_data_dir}/test.sqlite3"}  # noqa: F405
