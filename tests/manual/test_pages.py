"""The manual's links, and the README's samples as printed."""

import re

import pytest

from jobs import api
from jobs.models import Job
from jobs.reports.output import read_output
from tests.support.cluster import ROOT
from tests.support.samples import samples

pytestmark = pytest.mark.sqlite

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    return re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page))


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_every_link_and_anchor_resolves():
    assert [(page.name, link) for page in PAGES for link in links(page) if not resolves(page, link)] == []


def test_the_readme_lists_every_page():
    assert {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")} <= set(links(ROOT / "README.md"))


def test_the_readmes_command_is_scheduled_and_runs(cluster):
    declaration, scheduling = samples("../README.md", "python")
    (cluster.folder / "scheduled.py").write_text(declaration)
    shell = cluster.spawn("shell", "-c", scheduling, SCHEDULER_MODULES="")
    assert shell.popen.wait(60) == 0, shell.output

    cluster.start_node(SCHEDULER_MODULES="")
    api.run_now(job := Job.objects.get().id)

    assert read_output(cluster.ended_runs(job)[0])[0].startswith("Copying north, as of ")
