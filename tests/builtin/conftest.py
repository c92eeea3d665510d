import pytest

from jobs.api import Invalid, Run, RunFailed
from jobs.catalog import commands
from jobs.catalog.queries import build_query, parse_query

MODULES = "tests.support.commands,tests.builtin.node_commands"


def call(command_name, /, run=None, **params):
    """Call a command as a worker does, with its parameters passed through a query string."""
    run = run or Run()
    run.params = parse_query(build_query(params))
    return commands()[command_name].call(run)


def failure(command_name, /, run=None, **params):
    with pytest.raises(RunFailed) as failed:
        call(command_name, run, **params)
    return str(failed.value)


def refusal(command_name, /, **params):
    """The errors that a form would show, by field."""
    with pytest.raises(Invalid) as invalid:
        commands()[command_name].arguments(parse_query(build_query(params)), 0, "")
    return invalid.value.errors
