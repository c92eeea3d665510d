"""One real `manage.py serve` and one Chromium, shared by the tests of a module."""

import os
import re
import shutil
import socket
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.cluster import ROOT, Process

_PATIENCE = 60_000


# Not for the whole session: Django refuses queries while Playwright's event loop is open.
@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Browser tests need chromium on PATH.")
    expect.set_options(timeout=_PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("serve")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    environment = os.environ | {
        "DJANGO_SETTINGS_MODULE": "scheduler_admin.settings",
        "DATABASE_URL": "",
        "SCHEDULER_DATA_DIR": str(folder / "var"),
        "SCHEDULER_MODULES": "tests.support.commands,tests.browser.commands",
        "PYTHONPATH": str(ROOT),
    }
    process = Process(["serve", "--bind", address], environment, folder / "serve.log")
    try:
        process.wait_until_it_says("is ready")
        password = re.search(r"Password: (\S+)", process.output)[1]
        yield SimpleNamespace(url=f"http://{address}", password=password)
    finally:
        process.end()


@pytest.fixture
def open_console(browser, server):
    """Signs in with a new browser profile. Any error in the browser's console fails the test."""
    contexts, errors = [], []

    def open_console(**options):
        contexts.append(browser.new_context(base_url=server.url, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(_PATIENCE)
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", errors.append)
        page.goto("/")
        page.get_by_label("Username").fill("admin")
        page.get_by_label("Password").fill(server.password)
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_role("heading", name="Scheduler Status Display")).to_be_visible()
        return page

    yield open_console
    for context in contexts:
        context.close()
    assert errors == []


@pytest.fixture
def page(open_console):
    return open_console()
