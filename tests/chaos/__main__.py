import argparse
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import django

from tests.alerts.mail_server import MailServer
from tests.support.postgres import Postgres


def arguments(words=None):
    parser = argparse.ArgumentParser(
        prog="python -m tests.chaos", description=sys.modules[__package__].__doc__
    )
    add = parser.add_argument
    add("--faults", type=int, default=100, help="With 0, one node runs undisturbed. Default: %(default)s.")
    add("--seed", type=int, default=1, help="Fixes the random choices, but not the timing.")
    add("--runs", type=int, default=0, help="Go on until at least this many jobs have been scheduled.")
    add("--minutes", type=float, default=0, help="Go on for at least this long.")
    add("--rate", type=float, default=100, help="New one-off jobs a second. Default: %(default)s.")
    add("--pause", type=float, default=0.6, help="Mean seconds between faults. Default: %(default)s.")
    add("--lease", type=float, default=3, help="The nodes' lease in seconds. Default: %(default)s.")
    return parser.parse_args(words)


def main():
    options, mail = arguments(), MailServer()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = Path(tempfile.mkdtemp(prefix="chaos-"))
    print(f"Logs are in {folder}, and stay there after a violation.", flush=True)
    (folder / "locks").mkdir()
    os.chdir(folder)
    mail.start()
    with Postgres(durable=False) as server:
        for name in [name for name in os.environ if name.startswith("SCHEDULER_")]:
            del os.environ[name]
        os.environ.update(
            DJANGO_SETTINGS_MODULE="scheduler_admin.settings",
            DATABASE_URL=server.url(),
            EMAIL_URL=mail.url,
            SCHEDULER_DATA_DIR=str(folder / "var"),
            SCHEDULER_MODULES="tests.chaos.commands",
            SCHEDULER_LEASE_SECONDS=str(options.lease),
            SCHEDULER_LOG_LEVEL="WARNING",
        )
        django.setup()
        from tests.chaos.night import Night  # It needs Django.

        violations = Night(options, folder, server, mail).run()
    mail.stop()
    for violation in violations[:40]:
        print("VIOLATION:", violation)
    print(f"{len(violations):,} violations.")
    if not violations:
        shutil.rmtree(folder)
    return bool(violations)


if __name__ == "__main__":
    sys.exit(main())
