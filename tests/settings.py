"""The standalone settings, kept away from the developer's own data, mail server and commands."""

import atexit
import os
import shutil
import tempfile

for _name in [name for name in os.environ if name.startswith("SCHEDULER_")]:
    del os.environ[_name]
_data_dir = tempfile.mkdtemp(prefix="scheduler-tests-")
_owner = os.getpid()
atexit.register(lambda: os.getpid() == _owner and shutil.rmtree(_data_dir, ignore_errors=True))
os.environ.update(
    SCHEDULER_DATA_DIR=_data_dir,
    SCHEDULER_MODULES="tests.support.commands",
    DATABASE_URL=os.environ.get("TEST_DATABASE_URL", ""),
    EMAIL_URL="",
    TIME_ZONE="UTC",
)

from scheduler_admin.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
if "sqlite" in DATABASES["default"]["ENGINE"]:  # noqa: F405
    # A file, so that real nodes can share it.
    DATABASES["default"]["TEST"] = {"NAME": f"{_data_dir}/test.sqlite3"}  # noqa: F405
