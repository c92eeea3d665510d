"""The app joins an existing project, by the manual's own samples."""

import email
import email.policy
import re
import shutil
from pathlib import Path

import pytest

from tests.packaging.installing import Browser, run, running
from tests.support.postgres import free_port
from tests.support.samples import samples
from tests.support.waiting import wait_for

pytestmark = pytest.mark.sqlite

BEFORE = """
from django.core.management import call_command
from django_q.tasks import async_task, schedule

call_command("makemigrations", "shop")
call_command("migrate")
from shop.models import Customer
for address in ("owner@example.com", "buyer@example.com"):
    customer = Customer(address=address, is_superuser=address.startswith("owner"))
    customer.set_password("x")
    customer.save()
async_task("os.mkdir", "task-ran")
schedule("os.mkdir", "schedule-ran")
"""
FAILING = """

@command("Fail")
def fail(run: Run) -> None:
    raise RuntimeError("the till is jammed")
"""
JOBS = """
from django.core.management import call_command
from jobs import api

call_command("makemigrations", "--check")
api.schedule("CountCustomers")
api.schedule("Fail")
api.schedule("CountCustomers", start="2040-01-01 09:00")
"""
AFTER = """
from django_q.models import OrmQ, Schedule
from jobs.models import Job, Run

print(Run.objects.get(job_id=1).value, Job.objects.get(id=3).start.isoformat())
print(OrmQ.objects.filter(key="shop").count(), Schedule.objects.get().repeats)
"""
PAGES = (
    "status status/runs jobs/new jobs/1 monitor overview nodes members tokens notifications audit calendars"
)


def test_the_app_joins_a_project_and_leaves_it_as_it_is(installed, tmp_path):
    project = shutil.copytree(Path(__file__).parent / "shop", tmp_path / "project")
    manage, bind = (installed / "python", "manage.py"), f"127.0.0.1:{free_port()}"

    def shell(code):
        return run(*manage, "shell", "--no-imports", "-c", code, cwd=project)

    shell(BEFORE)
    settings, urls, commands = samples("django-project.md", "python")
    for name, text in {"settings": settings, "urls": urls, "scheduled": commands + FAILING}.items():
        with (project / "shop" / f"{name}.py").open("a") as file:
            file.write(text)
    run(*manage, "migrate", cwd=project)
    shell(JOBS)

    with (
        running(*manage, "runscheduler", cwd=project, until="is ready"),
        running(*manage, "runserver", "--noreload", bind, cwd=project, until="Quit the server"),
        Browser(f"http://{bind}") as owner,
        Browser(f"http://{bind}") as buyer,
    ):
        text = wait_for(lambda: next((path.read_text() for path in project.glob("mail/*")), None))
        mail = email.message_from_string(text, policy=email.policy.default)
        assert (mail["From"], mail["To"]) == ("shop@example.com", "ops@example.com")
        assert "the till is jammed" in mail.get_content()
        link = re.search(r"https://shop\.example\.com(/scheduler/runs/\d+/)", mail.get_content())[1]

        assert owner.get("/scheduler/healthz").text == "ok\n"
        assert buyer.submit(link, username="buyer@example.com", password="x").status_code == 403
        assert "the till is jammed" in owner.submit(link, username="owner@example.com", password="x").text
        for page in PAGES.split():
            links = re.findall(r'(?:href|action)="(/[^"]*)', owner.page(f"/scheduler/{page}/"))
            assert all(link.startswith(("/scheduler/", "/static/")) for link in links), page
        token = re.search(r"sch_[\w-]{40,}", owner.submit("/scheduler/tokens/", name="test").text)[0]
        members = buyer.get("/scheduler/api/members", headers={"Authorization": f"Bearer {token}"}).json()
        assert [member["name"] for member in members["items"]] == ["owner@example.com", "Site"]

    # Times are read in the project's zone, and its own task and schedule still wait for its own cluster.
    assert shell(AFTER).split() == ["2", "2040-01-01T00:00:00+00:00", "1", "-1"]
    with running(*manage, "qcluster", cwd=project, until="running"):
        wait_for((project / "task-ran").exists)
