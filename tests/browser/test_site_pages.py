import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

pytestmark = [pytest.mark.sqlite, pytest.mark.xdist_group("browser")]


def assert_usable(page):
    violations = Axe().run(page).response["violations"]
    serious = [each for each in violations if each["impact"] in ("serious", "critical")]
    assert not [(each["id"], each["nodes"][0]["html"]) for each in serious], page.url
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_setting_a_site_up_and_finding_what_is_broken(page):
    page.goto("/stores/new/")
    page.get_by_label("Name").fill("Garden")
    press(page, "Add store")
    page.get_by_label("Command to add").select_option("Work")
    press(page, "Add command")
    page.get_by_label("Check to tie to Work").select_option(label="Run always")
    press(page, "Tie")
    expect(page.get_by_role("button", name="Untie Run always")).to_be_visible()
    assert_usable(page)

    page.get_by_role("link", name="Invite").click()
    page.get_by_label("User name").fill("desk")
    press(page, "Invite")
    expect(page.locator(".secret")).to_contain_text("/welcome/")

    page.goto("/orders/new/?store=1")
    page.get_by_label("Order id").fill("42")
    page.get_by_label("Repeat every").fill("1d")
    page.get_by_label("Other parameters").fill("fail=1")
    press(page, "Schedule")
    expect(page.get_by_role("row", name="Order 42")).to_contain_text("Every day")
    assert_usable(page)

    page.goto("/broadcasts/new/")
    page.get_by_label("Job command").select_option("Work")
    press(page, "OK")
    page.goto("/broadcasts/?store=0")
    expect(page.get_by_role("row", name="Work")).to_contain_text("1 of 1 node")
    assert_usable(page)

    page.get_by_role("link", name="Overview").click()
    expect(page.locator("#troubles")).to_contain_text("attempt 1 went wrong")
    assert_usable(page)

    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 375, "height": 700})
    for path in ("overview", "nodes", "audit", "notifications", "members/2", "tokens", "calendars/new"):
        page.goto(f"/{path}/")
        assert_usable(page)
