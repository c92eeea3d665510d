import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

pytestmark = [pytest.mark.sqlite, pytest.mark.xdist_group("browser")]


def create_job(page, title, command="Work", **fields):
    page.goto("/jobs/new/")
    page.get_by_label("Job command").select_option(command)
    page.get_by_label("Title").fill(title)
    for label, value in fields.items():
        page.get_by_label(label.replace("_", " "), exact=True).fill(value)
    page.get_by_role("button", name="OK").click()
    expect(page.get_by_text(f"{title} is scheduled.")).to_be_visible()
    return page.get_by_role("row", name=title)


def test_sign_in_create_a_repeating_job_see_it_succeed_and_delete_it(page):
    row = create_job(page, "Copy stock", "SyncStock", warehouse="north", Interval="1h")
    expect(row).to_contain_text("Every hour")
    row.get_by_role("checkbox").check()
    expect(row).to_contain_text("Succeeded")

    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_role("dialog")).to_contain_text("Copy stock")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("Copy stock is deleted.")).to_be_visible()
    expect(row).to_have_count(0)


def test_queue_a_scheduled_job_and_kill_it_from_the_monitor(page):
    create_job(page, "Slow one", seconds="600", Start_date_and_time="2090-01-01T00:00")
    page.get_by_role("link", name="Monitor").click()
    page.get_by_role("switch", name="Live").check()
    status = page.get_by_label("Status of Slow one")
    status.select_option("QUEUED")

    expect(status).to_have_value("RUNNING")
    status.focus()
    page.once("dialog", lambda dialog: dialog.dismiss())
    status.select_option("KILL")
    page.evaluate("new Promise(done => document.addEventListener('refreshed', done))")
    expect(status).to_be_focused()
    expect(status).to_have_value("RUNNING")
    expect(page.get_by_text("being killed")).to_have_count(0)

    page.once("dialog", lambda dialog: dialog.accept())
    status.select_option("KILL")
    expect(page.get_by_role("row", name="Slow one")).to_contain_text("SUSPECT")
    expect(page.get_by_role("row", name="Slow one")).to_contain_text("killed")


def test_looking_through_a_drop_down_with_the_keys_sends_nothing(page):
    create_job(page, "Looked at", Start_date_and_time="2090-01-01T00:00")
    sent = "document.addEventListener('submit', () => (window.isSent = true))"
    page.evaluate(sent)
    page.get_by_label("State").press("ArrowDown")
    assert not page.evaluate("window.isSent")
    page.get_by_label("State").press("Enter")
    expect(page).to_have_url(re.compile("state=active"))

    page.goto("/monitor/")
    page.evaluate(sent)
    page.get_by_role("switch", name="Live").check()
    row = page.get_by_role("row", name="Looked at")
    row.get_by_role("combobox").press("ArrowDown")
    create_job(page.context.new_page(), "Comes before", Start_date_and_time="2089-01-01T00:00")
    page.bring_to_front()
    expect(page.get_by_label("Status of Comes before")).to_have_value("SCHEDULED")
    expect(row.get_by_role("combobox")).to_have_value("QUEUED")
    expect(row.get_by_role("button", name="Apply")).to_be_visible()
    assert not page.evaluate("window.isSent")
    page.keyboard.press("Enter")
    expect(row).to_contain_text("COMPLETED")


def test_a_page_that_cannot_refresh_says_so(page):
    page.goto("/monitor/")
    page.context.clear_cookies()
    page.get_by_role("switch", name="Live").check()
    expect(page.get_by_role("alert")).to_contain_text("out of date. You are signed out.")


def test_follow_output_as_it_is_printed(page, tmp_path):
    create_job(page, "Poem", "Recite", gate=str(tmp_path / "gate")).get_by_role("link", name="Poem").click()
    page.get_by_role("link", name="Watch the run").click()
    expect(page.locator("#output")).to_have_text("first line")

    (tmp_path / "gate").touch()
    expect(page.locator("#output")).to_have_text("first line second line")
    expect(page.get_by_text("Succeeded")).to_be_visible()
    expect(page.get_by_role("button", name="Kill")).to_have_count(0)


def test_forms_work_without_javascript(open_console):
    page = open_console(java_script_enabled=False)
    page.get_by_role("link", name="New", exact=True).click()
    page.get_by_label("Job command").select_option("SyncStock")
    page.get_by_label("Title").fill("Plain")
    page.get_by_label("Repeat").select_option("weekdays")
    page.get_by_label("At", exact=True).fill("06:30")
    page.get_by_role("button", name="Show parameters and preview").click()
    expect(page.locator("#preview li")).to_have_count(5)
    page.get_by_label("warehouse").fill("south")
    page.get_by_role("button", name="OK").click()

    page.get_by_role("checkbox", name="Plain").check()
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_role("heading", name="Delete 1 job?")).to_be_visible()
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("Plain is deleted.")).to_be_visible()


@pytest.mark.parametrize(("theme", "width"), [("light", 1280), ("dark", 390)])
def test_pages_are_accessible_and_fit_the_screen(open_console, theme, width):
    page = open_console(color_scheme=theme, viewport={"width": width, "height": 800})
    row = create_job(page, f"Fails in the {theme}", fail="1", Interval="1h")
    job, run = (
        row.get_by_role("link", name=name, exact=True) for name in (f"Fails in the {theme}", "Failed")
    )
    addresses = [run.get_attribute("href"), job.get_attribute("href")]

    for address in (*addresses, "/status/", "/status/runs/", "/monitor/", "/jobs/new/", "/overview/"):
        page.goto(address)
        found = Axe().run(page).response["violations"]
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == [], address
        assert page.evaluate("document.documentElement.scrollWidth") <= width, address


def test_a_long_title_pushes_nothing_out_of_view_at_any_width(page):
    row = create_job(page, title := "Unbroken" * 20, fail="1", Interval="1h")
    expect(row).to_contain_text("Failed")
    change = row.get_by_role("link", name=title).get_attribute("href") + "change/"
    hidden = "parts => parts.map(part => part.scrollWidth - part.clientWidth)"

    for address in ("/status/", "/status/runs/", "/monitor/", change):
        page.goto(address)
        for width in (390, 768, 992, 1024, 1280, 1440):
            page.set_viewport_size({"width": width, "height": 800})
            assert set(page.locator("html, .scroll").evaluate_all(hidden)) == {0}, (address, width)


def test_a_phone_folds_the_filters_and_still_sorts_and_ticks_all(open_console):
    page = open_console(viewport={"width": 390, "height": 800})
    row = create_job(page, "On a phone", Start_date_and_time="2090-01-01T00:00")
    page.get_by_role("link", name="Next run").click()
    expect(page.get_by_role("columnheader", name="Next run")).to_have_attribute("aria-sort", "ascending")
    assert page.locator("#jobs").bounding_box()["y"] < 300

    page.get_by_role("button", name="Filters").click()
    expect(page.get_by_label("State")).to_be_visible()
    page.get_by_label("Tick all").check()
    expect(row.get_by_role("checkbox")).to_be_checked()


def test_a_file_past_the_limit_is_refused_before_it_is_sent(page, tmp_path):
    huge, small = tmp_path / "huge.csv", tmp_path / "small.csv"
    with huge.open("wb") as file:
        file.truncate(50_000_001)
    small.write_text("SCCPATHINFO,SCCSTART,SCCINTERVAL\nWork,2025-01-14 05:00:00,3600\n")
    page.goto("/import/")
    chooser = page.locator("[type=file]")

    chooser.set_input_files(huge)
    expect(chooser).to_have_js_property("validationMessage", "This file is over the limit of 50 MB.")
    chooser.set_input_files(small)
    page.get_by_role("button", name="Preview the file").click()
    expect(page.get_by_role("heading", name="Preview of small.csv")).to_be_visible()
