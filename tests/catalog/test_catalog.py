"""Declaring commands, and converting a query to their parameters."""

import asyncio
import os
import threading
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from typing import Annotated, Literal

import pytest
from django.core.exceptions import ImproperlyConfigured
from pydantic import Field

from jobs.api import Invalid, Run, RunFailed, Secret, command, registry
from jobs.catalog import Command, Registry
from jobs.catalog.queries import build_query, parse_query
from jobs.catalog.secrets import masked, secret_spellings
from jobs.models import Store


class Size(Enum):
    SMALL = 1


def taking(annotation, *default):
    def function(run, value):
        return value

    function.__annotations__, function.__defaults__ = {"value": annotation}, default
    return Command("Test", function)


def result(entry, query, store_id=0, store_name=""):
    return entry.call(Run(params=parse_query(query), store_id=store_id), store_name)


@pytest.mark.parametrize(
    ("annotation", "value"),
    [
        (str, " a&b=c+d é "),
        (int, -5),
        (int | None, 5),
        (float, 1.5),
        (bool, False),
        (Decimal, Decimal("1.10")),
        (date, date(2027, 3, 1)),
        (datetime, datetime(2027, 3, 1, 2, tzinfo=UTC)),
        (timedelta, timedelta(days=2, seconds=1)),
        (Size, Size.SMALL),
        (Literal[1, 2], 2),
        (list[int], [1]),
        (Sequence[str], ["a", "", "b"]),
        (set[int], {1, 2}),
        (tuple[date, ...], (date(2027, 3, 1), date(2027, 3, 2))),
    ],
)
def test_a_value_comes_back_as_it_was_scheduled(annotation, value):
    converted = result(taking(annotation), build_query({"value": value}))
    assert (converted, type(converted)) == (value, type(value))


@pytest.mark.parametrize(
    ("annotation", "text", "value"),
    [(bool, "Y", True), (int, " 7 ", 7), (timedelta, "15m", timedelta(minutes=15)), (int | None, "", None)],
)
def test_values_as_people_type_them(annotation, text, value):
    assert result(taking(annotation, None), f"value={text}&langId=-1") == value


@pytest.mark.parametrize(
    ("annotation", "query", "words"),
    [
        (int, "value=abc", "valid integer"),
        (int, "", "is required"),
        (int, "value=1&value=2", "given 2 times"),
        (int, "valu=1", "Did you mean value?"),
        (Annotated[int, Field(ge=1)], "value=0", "greater than or equal to 1"),
        (threading.Thread, "value=1", "cannot be made from text"),
    ],
)
def test_a_bad_value_is_named(annotation, query, words):
    with pytest.raises(Invalid) as invalid:
        taking(annotation).arguments(parse_query(query), 0, "")
    assert words in invalid.value.errors["params.value"]


def test_other_names_reach_a_function_that_takes_any():
    entry = Command("Test", lambda run, count=1, **others: (count, others))
    assert result(entry, "count=2&run=x&colour=red&others=1") == (2, {"colour": "red", "others": "1"})


class TestSecrets:
    @pytest.fixture(autouse=True)
    def listed(self, configure):
        configure(SCHEDULER_SECRETS="SITE_KEY,NORTH_KEY@north,SOUTH_KEY@8,UNSET_KEY")
        configure(SITE_KEY='s/é "cret', NORTH_KEY="n0rth", SOUTH_KEY="s0uth")

    def test_each_scope_reads_its_own(self):
        assert result(taking(Secret), "value=SITE_KEY") == 's/é "cret'
        assert result(taking(list[Secret]), "value=NORTH_KEY", 7, "North") == ["n0rth"]
        assert result(taking(Secret | None), "value=SOUTH_KEY", 8, "south") == "s0uth"

    @pytest.mark.parametrize(
        ("name", "store"),
        [("DATABASE_URL", ()), ("NORTH_KEY", ()), ("SITE_KEY", (7, "north")), ("SOUTH_KEY", (7, "north"))],
    )
    def test_no_other_variable_can_be_named(self, name, store):
        with pytest.raises(RunFailed, match="SCHEDULER_SECRETS lists for this job") as failed:
            result(taking(Secret), f"value={name}", *store)
        assert name not in str(failed.value)

    def test_a_default_names_a_variable_under_the_same_rule(self):
        assert result(taking(Secret, "NORTH_KEY"), "", 7, "north") == "n0rth"
        with pytest.raises(RunFailed, match="SCHEDULER_SECRETS"):
            result(taking(Secret, "NORTH_KEY"), "")

    def test_a_listed_variable_that_is_not_set(self):
        with pytest.raises(RunFailed, match="UNSET_KEY is not set"):
            result(taking(Secret), "value=UNSET_KEY")

    @pytest.mark.parametrize("spelling", ['s/é "cret', "s%2F%C3%A9+%22cret", 's/\\u00e9 \\"cret'])
    def test_encoded_values_are_masked_too(self, spelling):
        assert masked(f"<{spelling}>", secret_spellings()) == "<********>"


def test_an_async_command_may_query_and_leaves_no_thread(db):
    async def count(run):
        await asyncio.sleep(0)
        return await Store.objects.filter(id=-99).acount()

    threads = set(threading.enumerate())
    assert result(Command("Test", count), "") == 0
    assert set(threading.enumerate()) <= threads


def generator(run):
    yield


def without_run(warehouse: str): ...


async def load_later(): ...


@pytest.mark.parametrize(
    ("declare", "words"),
    [
        (lambda: command(generator), "needs a name in its decorator"),
        (lambda: registry(generator), "needs a name in its decorator"),
        (lambda: command("Two words")(lambda run: 0), "name of letters"),
        (lambda: command("Test")(generator), "is a generator"),
        (lambda: command("Test")(without_run), "Run as its first"),
        (lambda: command("Test")(lambda run, value, /: 0), "by name"),
        (lambda: registry("Test")(load_later), "not async"),
    ],
)
def test_a_faulty_declaration_says_what_to_do(declare, words):
    with pytest.raises(ImproperlyConfigured, match=words):
        declare()


def test_a_name_cannot_be_taken_twice():
    import jobs.scheduled  # noqa: F401

    with pytest.raises(ImproperlyConfigured, match="Shell is defined twice"):
        command("Shell")(lambda run: 0)


def test_a_refresh_during_loading_is_not_lost():
    def load():
        if not loads:
            rates.refresh()
        loads.append(os.urandom(8))
        return loads[-1]

    loads, rates = [], Registry("Rates", load)
    assert [rates(), rates(), rates()] == [loads[0], loads[1], loads[1]]
