"""The samples of docs/scheduling.md and docs/sql.md, as printed."""

import re

import pytest
from django.apps import apps
from django.db import connection

from jobs import api
from jobs.catalog.entries import COMMANDS
from jobs.domain.access import SCHEDULER
from jobs.domain.cron import five_fields
from jobs.models import Job
from jobs.store import store_commands, stores
from jobs.store.keywords import KEYWORDS
from tests.rules.looking import next_run, status
from tests.support.cluster import ROOT
from tests.support.samples import samples


def test_the_python_samples_make_jobs_that_run(node, monkeypatch):
    monkeypatch.setitem(COMMANDS, "PlaceOrder", COMMANDS["Work"])
    store_commands.add_command(stores.create_store("outdoor", SCHEDULER), "PlaceOrder", SCHEDULER)
    names = {}
    for sample in samples("scheduling.md", "python"):
        exec(sample, names)
    assert names["job"] in node.run_due() and status(names["order_job"]) == "D"
    api.run_now(names["fetch"])
    assert node.run_due() == [names["fetch"], names["publish"]]


@pytest.mark.sqlite
def test_every_keyword_is_explained_and_every_column_and_cron_line_exists():
    scheduling, tables = ((ROOT / "docs" / page).read_text() for page in ("scheduling.md", "sql.md"))
    assert set(re.findall(r"^\| `(\w+)` \|", scheduling, re.M)) >= set(api.Options.__annotations__)
    assert len([five_fields(line) for line in re.findall(r"^\| `([*\d][^`]+)` \|", scheduling, re.M)]) == 4
    models = apps.get_app_config("jobs").get_models()
    columns = {field.column.upper() for model in models for field in model._meta.fields}
    assert set(re.findall(r"`([A-Z_]+)`", tables)) <= columns
    for keyword, (name, _) in KEYWORDS.items():
        assert not name or f"`{Job._meta.get_field(name).column.upper()}` | `{keyword}`" in tables


def test_the_sql_samples(sql, node):
    other = "-- PostgreSQL" if connection.vendor == "sqlite" else "-- SQLite"
    create, *rest = (sample for sample in samples("sql.md", "sql") if not sample.startswith(other))
    [(job,)] = sql(create)
    api.schedule("Work")
    node.run_due("error")
    node.pass_time(minutes=1)

    results = [(sql(sample.replace("42", str(job))), node.run_due()) for sample in rest]

    (active, _), (all_runs, _), (recent, _), (errors, _), (_, ran_now), *changes = results
    assert [row[:5] for row in active] == [(job, "SyncStock", "warehouse=north", 600, "I")]
    assert [row[1] for row in all_runs + recent] == ["CF", "CF"]
    assert [row[2:] for row in errors] == [("CF", "error", "It went wrong.")]
    assert ran_now == [job] and not any(rows or ran for rows, ran in changes)
    assert (status(job), next_run(job).start.minute) == ("P", 30)
