"""The @command and @check decorators."""

import inspect
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from django.core.exceptions import ImproperlyConfigured

from jobs.catalog.awaiting import run_to_end
from jobs.catalog.parameters import Parameter, Secret, convert_all, parameters_of
from jobs.catalog.run import Params, Run
from jobs.catalog.secrets import secret_problem
from jobs.domain.errors import Invalid, RunFailed
from jobs.domain.states import SITE_STORE

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Entry:
    name: str
    function: Callable[..., Any]

    @property
    def summary(self) -> str:
        """The first paragraph of the function's docstring."""
        return " ".join((inspect.getdoc(self.function) or "").partition("\n\n")[0].split())

    def _call(self, run: Run, arguments: dict[str, Any]) -> Any:
        value = self.function(run, **arguments)
        return run_to_end(value) if value is not None and inspect.iscoroutine(value) else value


class Check(Entry):
    def call(self, run: Run) -> bool:
        return bool(self._call(run, {}))


@dataclass(frozen=True)
class Command(Entry):
    validate: Callable[[dict[str, Any]], object] | None = None
    disabled: Callable[[], str | None] | None = None
    site_only: bool = False

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        return parameters_of(self.function)

    @cached_property
    def _names_besides_any(self) -> set[str] | None:
        """The declared names, if the function also takes `**others`."""
        declared = inspect.signature(self.function).parameters.values()
        named = {each.name for each in declared if each.kind is not each.VAR_KEYWORD}
        return named if len(named) < len(declared) else None

    @cached_property
    def _secret_names(self) -> tuple[str, ...]:
        return tuple(parameter.name for parameter in self.parameters if parameter.kind is Secret)

    def why_disabled(self) -> str | None:
        return self.disabled() if self.disabled else None

    def arguments(self, params: Params, store_id: int, store_name: str) -> dict[str, Any]:
        """Convert and validate. Raises Invalid, keyed `command`, `params` or `params.NAME`."""
        if remedy := self.why_disabled():
            raise Invalid({"command": remedy})
        if self.site_only and store_id != SITE_STORE:
            raise Invalid({"command": f"{self.name} affects the whole site, so only a site job may run it."})
        arguments, errors = convert_all(self.parameters, params) if self.parameters else ({}, {})
        for name in self._secret_names:
            value = arguments.get(name, [])
            for each in value if isinstance(value, list) else [value]:
                if problem := secret_problem(each, store_id, store_name):
                    errors[name] = f"Parameter {name}: {problem}."
        if errors:
            raise Invalid({f"params.{name}": message for name, message in errors.items()})
        if declared := self._names_besides_any:
            arguments |= {name: value for name, value in params.items() if name not in declared}
        if self.validate:
            try:
                self.validate(arguments)
            except Invalid:
                raise
            except ValueError as error:
                raise Invalid({"params": str(error)}) from None
        return arguments

    def call(self, run: Run, store_name: str = "") -> Any:
        try:
            arguments = self.arguments(run.params, run.store_id, store_name)
        except Invalid as invalid:
            raise RunFailed(" ".join(invalid.errors.values())) from None
        for name in self._secret_names:
            if name in arguments:
                arguments[name] = _revealed(arguments[name])
        return self._call(run, arguments)


def _revealed(value: Any) -> Any:
    if isinstance(value, list):
        return [_revealed(each) for each in value]
    if value not in os.environ:
        raise RunFailed(f"The secret {value} is not set in this node's environment.")
    return Secret(os.environ[value])


COMMANDS: dict[str, Command] = {}
CHECKS: dict[str, Check] = {}


def enter(table: dict[str, Any], entry: Any) -> None:
    """Add an entry, refusing a name that another function has."""
    name, function = entry.name, entry.function
    if not isinstance(name, str) or not re.fullmatch(r"[\w.:/-]{1,254}", name):
        raise ImproperlyConfigured(
            f'{function.__qualname__} needs a name of letters, digits and ".:/-", such as "SyncStock".'
        )
    known = table.get(name)
    if known and _origin(known.function) != _origin(function):
        raise ImproperlyConfigured(
            f"{name} is defined twice, by {_origin(known.function)} and {_origin(function)}. Rename one."
        )
    table[name] = entry


def _origin(function: Callable[..., Any]) -> str:
    return f"{function.__module__}.{function.__qualname__}"


def _decorator(
    table: dict[str, Any], name: str, build: Callable[[Any], Entry]
) -> Callable[[Function], Function]:
    if callable(name):
        raise ImproperlyConfigured(
            f'{_origin(name)} needs a name in its decorator, as in @command("SyncStock").'
        )

    def decorate(function: Function) -> Function:
        declared = list(inspect.signature(function).parameters.values())
        if not declared or declared[0].annotation in (str, int, float, bool):
            raise ImproperlyConfigured(f"{_origin(function)} must take the Run as its first parameter.")
        if any(each.kind is each.POSITIONAL_ONLY for each in declared[1:]):
            raise ImproperlyConfigured(f"{_origin(function)} gets its parameters by name, so remove the /.")
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise ImproperlyConfigured(
                f"{_origin(function)} is a generator, so calling it would run nothing."
            )
        enter(table, build(function))
        return function

    return decorate


def command(
    name: str,
    *,
    validate: Callable[[dict[str, Any]], object] | None = None,
    disabled: Callable[[], str | None] | None = None,
    site_only: bool = False,
) -> Callable[[Function], Function]:
    """Make a function schedulable under `name`.

    `validate` gets the converted arguments and raises ValueError to refuse them. `disabled` returns what
    the operator must do before the command can be used, or None. With `site_only`, no store's job may run it.
    """
    return _decorator(COMMANDS, name, lambda function: Command(name, function, validate, disabled, site_only))


def check(name: str) -> Callable[[Function], Function]:
    """Make a function a check: called when a job is due, it says whether the job needs to run."""
    return _decorator(CHECKS, name, lambda function: Check(name, function))
