"""Converting a job's query to the annotated parameters of its command."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property, lru_cache
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from django.utils import timezone

from jobs.catalog.run import Params
from jobs.domain.spellings import nearest, parse_flag, parse_seconds


class Secret(str):
    """Annotates a parameter that names an environment variable. The command receives the variable's value."""


@dataclass(frozen=True)
class Parameter:
    name: str
    annotation: Any
    default: Any  # inspect.Parameter.empty if there is none.

    @property
    def required(self) -> bool:
        return self.default is inspect.Parameter.empty

    @cached_property
    def many(self) -> bool:
        """Whether the name may be repeated."""
        bare = _bare(self.annotation)
        return (get_origin(bare) or bare) in (list, tuple, set, frozenset, Sequence)

    @cached_property
    def kind(self) -> Any:
        """The type of one value, without Optional, Annotated or list around it."""
        bare = _bare(self.annotation)
        return _bare((*get_args(bare), str)[0]) if self.many else bare

    def convert(self, given: str | list[str]) -> Any:
        if isinstance(given, list) and not self.many:
            raise ValueError(f"it is given {len(given)} times, and takes one value")
        values = given if isinstance(given, list) else [given]
        if self.kind is Secret:
            return [Secret(value) for value in values] if self.many else Secret(given)
        if self._read_plainly:
            try:
                return list(map(self._read_plainly, values)) if self.many else self._read_plainly(given)
            except ValueError:
                pass  # pydantic knows more spellings, and words the error.
        prepared, adapter = [self._prepare(value) for value in values], self._adapter
        try:
            converted = adapter.validate_python(prepared if self.many else prepared[0])
        except ValueError as error:
            message = error.errors()[0]["msg"]  # type: ignore[attr-defined]
            raise ValueError(f"{message[0].lower()}{message[1:]} (given {given!r:.100})") from None
        if self.kind is datetime:
            return type(converted)(map(_aware, converted)) if self.many else _aware(converted)
        return converted

    @cached_property
    def _read_plainly(self) -> Callable[[Any], Any] | None:
        """For the commonest types, which then cost a worker neither pydantic's import nor its memory."""
        kind = self.kind
        if kind in (str, int, float, bool):
            plain = (kind, list[kind], Sequence[kind])  # type: ignore[valid-type]
            if any(self.annotation in (each, each | None) for each in plain):
                return parse_flag if kind is bool else kind
        return None

    def _prepare(self, value: str) -> Any:
        if self.kind is str:
            return value
        value = value.strip()
        if self.kind is timedelta and value[:1].isdigit() and ":" not in value:
            return parse_seconds(value)
        # Literal[1, 2] and an Enum of numbers accept numbers alone, and a query has only text.
        members = getattr(self.kind, "__members__", {})
        choices = [member.value for member in members.values()] or get_args(self.kind)
        return next((choice for choice in choices if str(choice) == value), value)

    @cached_property
    def _adapter(self) -> Any:
        from pydantic import PydanticSchemaGenerationError, TypeAdapter  # Large, and not needed for text.

        try:
            return TypeAdapter(self.annotation)
        except PydanticSchemaGenerationError:
            raise ValueError(f"its type, {self.annotation!r}, cannot be made from text") from None


def _aware(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=timezone.get_default_timezone())


def _bare(annotation: Any) -> Any:
    options = [option for option in get_args(annotation) if option is not NoneType]
    origin = get_origin(annotation)
    if origin is Annotated or (origin in (Union, UnionType) and len(options) == 1):
        return _bare(options[0])
    return annotation


def parameters_of(function: Callable[..., Any]) -> tuple[Parameter, ...]:
    """The named parameters after the first, which is the Run."""
    hints = get_type_hints(function, include_extras=True)
    found = []
    for each in list(inspect.signature(function).parameters.values())[1:]:
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            by_default = type(each.default) if isinstance(each.default, int | float) else str
            found.append(Parameter(each.name, hints.get(each.name, by_default), each.default))
    return tuple(found)


@lru_cache(maxsize=1024)
def _slip_for(name: str, unknown: frozenset[str]) -> str | None:
    return nearest(name, unknown, likeness=0.85)


def convert_all(parameters: tuple[Parameter, ...], params: Params) -> tuple[dict[str, Any], dict[str, str]]:
    """The converted arguments, and a message for each parameter that is wrong."""
    arguments, errors = {}, {}
    unknown = frozenset(params).difference([parameter.name for parameter in parameters])
    for parameter in parameters:
        name, given = parameter.name, params.get(parameter.name)
        if not given and parameter.kind is Secret and not parameter.required and parameter.default:
            # A default names a variable too.
            given = list(parameter.default) if parameter.many else parameter.default
        if given is not None and (given != "" or parameter.kind is str):
            try:
                arguments[name] = parameter.convert(given)
            except ValueError as error:
                errors[name] = f"Parameter {name}: {error}."
        # Unknown names are allowed, as WCS adds its own; but a near miss would silently use the default.
        elif slip := unknown and _slip_for(name, unknown):
            errors[name] = f"There is no parameter {slip}. Did you mean {name}?"
        elif parameter.required:
            errors[name] = f"Parameter {name} is required."
    return arguments, errors
