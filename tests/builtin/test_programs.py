"""Shell, PythonCall and ManagementCommand."""

import asyncio
import os
from os import getcwd  # noqa: F401

import pytest

from tests.builtin.conftest import call, failure, refusal

pytestmark = pytest.mark.sqlite


@pytest.mark.parametrize(
    ("command", "setting"),
    [
        ("Shell", "ALLOW_SHELL"),
        ("PythonCall", "CALL_PREFIXES"),
        ("ManagementCommand", "MANAGEMENT_COMMANDS"),
        ("HttpRequest", "ENDPOINTS"),
        ("StoredProcedure", "DATABASES"),
    ],
)
def test_by_default_a_command_reaches_nothing_and_says_how_to_enable_it(command, setting):
    assert f"Set SCHEDULER_{setting}=" in refusal(command)["command"]
    assert "not enabled" in failure(command)


class TestShell:
    @pytest.fixture(autouse=True)
    def allowed(self, configure):
        configure(SCHEDULER_ALLOW_SHELL="true", SCHEDULER_SECRETS="GIVEN,KEPT", GIVEN="one", KEPT="two")

    def test_it_gets_its_arguments_variables_input_and_folder(self, capfd, tmp_path):
        line = 'printf "%s|" "$1" "$2" "$NOTE" "$(pwd -P)"; cat; echo problem >&2'
        hostile = "$(echo no); `echo no` *"
        assert call("Shell", command=line, arg=[hostile, ""], env="NOTE=a=b", stdin="é\n", cwd=tmp_path) == 0
        assert capfd.readouterr() == (f"{hostile}||a=b|{tmp_path.resolve()}|é\n", "problem\n")

    def test_it_does_not_inherit_the_schedulers_credentials(self, capfd, configure, settings):
        own = dict.fromkeys(("DATABASE_URL", "SECRET_KEY", "EMAIL_URL", "PGPASSWORD", "SCHEDULER_X"), "x")
        configure(**own, HOST_PROJECTS_KEY=settings.SECRET_KEY, ORDINARY="yes")
        call("Shell", command="sh -c env", secret="GIVEN")
        seen = dict(line.partition("=")[::2] for line in capfd.readouterr().out.splitlines())
        assert not seen.keys() & {*own, "KEPT", "HOST_PROJECTS_KEY", "DJANGO_SETTINGS_MODULE"}
        assert (seen["GIVEN"], seen["ORDINARY"], seen["PATH"]) == ("one", "yes", os.environ["PATH"])

    def test_failures_name_their_cause(self, tmp_path):
        assert failure("Shell", command="exit 3") == "The command exited with status 3."
        assert "signal 9" in failure("Shell", command="kill -9 $$")
        assert str(tmp_path / "gone") in failure("Shell", command="true", cwd=tmp_path / "gone")
        assert "NAME=value" in refusal("Shell", command="true", env="NAME")["params.env"]
        assert "NUL" in refusal("Shell", command="true", arg="a\0")["params.arg"]
        assert (
            "SCHEDULER_SECRETS" in refusal("Shell", command="true", secret=["GIVEN", "HOME"])["params.secret"]
        )


def describe(*args, **kwargs):
    return repr((args, kwargs))


async def doubled(number):
    await asyncio.sleep(0)
    return number * 2


class TestPythonCall:
    @pytest.fixture(autouse=True)
    def allowed(self, configure):
        configure(SCHEDULER_CALL_PREFIXES=f"{__name__},math.factorial")

    def test_it_passes_json_arguments(self):
        result = call("PythonCall", function=f"{__name__}.describe", args='[1, "a"]', kwargs='{"b": null}')
        assert result == "((1, 'a'), {'b': None})"
        assert call("PythonCall", function=f"{__name__}.doubled", args="[21]") == 42
        assert call("PythonCall", function="math.factorial", args="[4]") == 24

    @pytest.mark.parametrize(
        "function",
        ["os.getcwd", "math.sqrt", "{}_other.f", "{}.os.getcwd", "{}.getcwd", "{}.describe.__globals__.keys"],
    )
    def test_it_reaches_nothing_else(self, function):
        assert "SCHEDULER_CALL_PREFIXES" in failure("PythonCall", function=function.format(__name__))

    def test_mistakes_are_named(self):
        assert "cannot be imported" in failure("PythonCall", function=f"{__name__}.missing")
        assert "not a function" in failure("PythonCall", function=f"{__name__}.os")
        assert "params.args" in refusal("PythonCall", function="math.factorial", args="{}")
        assert "params.kwargs" in refusal("PythonCall", function="math.factorial", kwargs="{'a': 1}")


def test_a_listed_management_command_runs_and_no_other(configure, capsys):
    configure(SCHEDULER_MANAGEMENT_COMMANDS="check")
    assert call("ManagementCommand", name="check", arg=["--tag", "caches"]) is None
    assert "no issues" in capsys.readouterr().out
    assert "unrecognized arguments: --nope" in failure("ManagementCommand", name="check", arg="--nope")
    assert "It lists: check." in refusal("ManagementCommand", name="diffsettings")["params.name"]
