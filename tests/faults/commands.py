"""`Misbehave` calls one of this module's functions, so that the catalog gains a single test command."""

import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

from django.db import connection, transaction

from jobs.api import Run, command
from jobs.models import Store
from tests.support.commands import note

MIB = 2**20
kept = []


@command("Misbehave")
def misbehave(run: Run, how: str, log: str = "", amount: float = 0):
    note(run, log, "start")
    return globals()[how](run, log, amount)


def be_well(run, *_):
    """Says what it finds, for comparison with what a fresh worker finds."""
    print("out")
    os.write(2, b"err\n")
    Store.objects.filter(id=0).update(identifier="Site")
    found = Path.cwd().name, os.environ.get("LEFT"), threading.active_count(), os.get_blocking(1)
    return repr((*found, sys.stdin.read(), Store.objects.count(), len(os.listdir("/dev/fd")) < 100))  # noqa: PTH208


def exit_abruptly(*_):
    os._exit(3)


def segfault(*_):
    ctypes.string_at(0)


def leak_memory(run, log, amount):
    kept.append(b"x" * 200 * MIB)


def leak_files(*_):
    kept.extend(os.open(os.devnull, os.O_RDONLY) for _ in range(150))


def leak_thread(*_):
    threading.Thread(target=time.sleep, args=[600]).start()


def leak_child(run, log, _):
    note(run, log, "child", child=subprocess.Popen(["sleep", "600"], start_new_session=True).pid)


def fork(*_):
    if pid := os.fork():
        os.waitpid(pid, 0)
        return None
    return -1  # Only the parent's result may count.


def close_stdout(*_):
    sys.stdout.close()


def close_descriptors(*_):
    os.closerange(0, 2)


def redirect_output(*_):
    for standard in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), standard)


def unblock_output(*_):
    subprocess.run([sys.executable, "-S", "-c", "import os; os.set_blocking(1, False)"])


def change_folder(*_):
    os.chdir("/")


def change_environment(*_):
    os.environ["LEFT"] = "behind"


def set_alarm(*_):
    signal.alarm(1)


def leave_atomic_open(*_):
    transaction.atomic().__enter__()
    Store.objects.create(identifier="never committed")


def leave_raw_transaction_open(*_):
    with connection.cursor() as cursor:
        cursor.execute("BEGIN")
    Store.objects.create(identifier="never committed")


def hold_the_write_lock(*_):
    with transaction.atomic():
        Store.objects.create(identifier="never committed")
        print("x" * MIB)
        time.sleep(600)


def break_connection(*_):
    Store.objects.count()
    connection.connection.close()


def scribble_on_descriptors(*_):
    for descriptor in range(3, 20):
        try:
            os.write(descriptor, b"\0\0\0\2??")
        except OSError:
            continue


def raise_family(run, log, _):
    """A child that obeys SIGTERM, one that ignores it, and a daemon that left both session and parent."""
    scripts = (
        "trap 'echo told to stop; exit' TERM; echo $$ >>$0; while sleep 0.1; do :; done",
        "trap '' TERM; echo $$ >>$0; exec sleep 600",
        "(trap '' TERM; sleep 600 & echo $! >>$0) &",
    )
    pids = Path(f"{log}.{run.run_id}")
    pids.touch()
    for script in scripts:
        subprocess.Popen(["sh", "-c", script, pids], start_new_session=script.endswith("&"))
    try:
        while len(pids.read_text().split()) < len(scripts):
            time.sleep(0.02)
        note(run, log, "family", pids=[os.getpid(), *map(int, pids.read_text().split())])
        time.sleep(600 if run.attempt == 1 else 0)
    finally:
        print("tidied up")


def burn(run, log, seconds):
    until = time.process_time() + seconds
    while time.process_time() < until:
        pass


def burn_in_child(run, log, seconds):
    subprocess.run([sys.executable, "-S", "-c", f"import time\nwhile time.process_time() < {seconds}: pass"])


def burn_in_child_for_ever(run, log, seconds):
    code = (
        f"import time\nwhile time.process_time() < {seconds}: pass\nprint('hot', flush=True); time.sleep(600)"
    )
    subprocess.Popen([sys.executable, "-S", "-c", code])
    run.progress(0.5, "half way")
    time.sleep(600)


def allocate(run, log, mib):
    return len(b"x" * int(mib * MIB))


def allocate_in_child(run, log, mib):
    subprocess.run([sys.executable, "-S", "-c", f"b'x' * {int(mib * MIB)}"])


def allocate_and_raise(run, log, mib):
    data = b"x" * int(mib * MIB)
    error = RuntimeError(len(data))  # It holds this frame, which holds it.
    raise error


def use_the_orm(run, log, seconds):
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SELECT current_setting('application_name'), %s, pg_backend_pid()", [run.run_id])
        name, echoed, backend = cursor.fetchone()
        note(run, log, "connected", backend=backend)
        cursor.execute(
            "SET application_name = 'used'; CREATE TEMP TABLE mine (); SELECT pg_sleep(%s)", [seconds]
        )
    assert (name, echoed) == ("", run.run_id)


def be_unreadable(run, *_):
    os.write(1, b"a\0b\xff\xfec\xe2\x82")
    run.progress(0.5, "\0\udcff" * 1000)
    raise RuntimeError("a\0b\udcffc" + "x" * 20 * MIB + "the end")


def return_the_unreadable(*_):
    return "a\0b\udcffc" * 1000


def print_a_gigabyte(*_):
    block = b"x" * MIB
    os.write(1, b"first")
    for _ in range(1024):
        sys.stdout.buffer.write(block)
    sys.stdout.buffer.write(b"last")
