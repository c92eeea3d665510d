"""Installing the package outside the checkout, with no network: its libraries are this environment's."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from contextlib import contextmanager

import httpx

from tests.support.cluster import ROOT
from tests.support.waiting import wait_for

_OURS = ("DJANGO_", "SCHEDULER_", "PYTHONPATH", "DATABASE_URL", "EMAIL_URL", "GIT_")


def clean_environment(**variables):
    return {name: value for name, value in os.environ.items() if not name.startswith(_OURS)} | variables


def run(*command, cwd):
    result = subprocess.run(command, cwd=cwd, env=clean_environment(), capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def copy_checkout(target):
    """With a developer's secrets in it, which must stay out of the package."""
    leave_out = shutil.ignore_patterns(".git", ".venv", ".env", "var", "dist", "__pycache__", ".*_cache")
    shutil.copytree(ROOT, target, ignore=leave_out)
    (target / ".env").write_text("SECRET_KEY=private\n")
    return target


def install(source, folder):
    """Make an environment with `source` in it, and return its folder of programs."""
    venv.create(folder, symlinks=True)
    (libraries,) = folder.glob("lib/*/site-packages")
    (libraries / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    offline = ("--no-deps", "--no-index", "--no-build-isolation", "--no-compile", "--ignore-installed")
    run(folder / "bin/python", "-m", "pip", "install", *offline, source, cwd=folder)
    return folder / "bin"


def build_wheel(checkout):
    """By way of the source archive, so that it is shown to be whole too."""
    run(sys.executable, "-m", "build", "--no-isolation", cwd=checkout)
    (wheel,) = checkout.glob("dist/*.whl")
    return wheel


@contextmanager
def running(*command, cwd, until):
    """A server, from when it has printed `until`. Yields a function that returns its output."""
    log = cwd / f"{next(word for word in map(str, command) if word.isalpha())}.log"
    with log.open("w") as file:
        environment = clean_environment(PYTHONUNBUFFERED="1")
        process = subprocess.Popen(command, cwd=cwd, env=environment, stdout=file, stderr=file)
    try:
        wait_for(lambda: until in log.read_text() or process.poll() is not None, what=until)
        assert process.poll() is None
        yield log.read_text
    finally:
        process.terminate()
        try:
            process.wait(60)
        finally:
            process.kill()
            print(log.read_text())


class Browser(httpx.Client):
    def __init__(self, url):
        super().__init__(base_url=url, follow_redirects=True, timeout=60, trust_env=False)

    def submit(self, path, **fields):
        """Open the page, or the one that it leads to, and post its form."""
        page = self.get(path).raise_for_status()
        return self.post(page.url, data={"csrfmiddlewaretoken": self.cookies["csrftoken"], **fields})

    def page(self, path):
        """Its text, once each of its styles, scripts and images has been fetched too."""
        text = self.get(path).raise_for_status().text
        files = set(re.findall(r'(?:href|src)="(/static/[^"#]+)', text))
        kinds = {
            self.get(file).raise_for_status().headers["Content-Type"].partition(";")[0] for file in files
        }
        assert "text/css" in kinds
        return text
