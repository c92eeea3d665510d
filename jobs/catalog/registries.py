"""Named in-memory caches that a broadcast can refresh in every worker."""

import inspect
import mmap
import os
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from django.core.exceptions import ImproperlyConfigured

from jobs.catalog.entries import enter

Value = TypeVar("Value")


class Registry(Generic[Value]):
    """Call it for the value, which is loaded on first use and again after a refresh."""

    def __init__(self, name: str, function: Callable[[], Value]) -> None:
        self.name = name
        self.function = function
        self.__doc__ = function.__doc__
        # Shared with every process forked from here, so a refresh reaches workers that are in mid-job.
        self._generation = mmap.mmap(-1, 8)
        self._loaded: tuple[bytes, Value] | None = None

    def __call__(self) -> Value:
        generation = self._generation[:]
        if self._loaded is None or self._loaded[0] != generation:
            self._loaded = generation, self.function()
        return self._loaded[1]

    def refresh(self) -> None:
        """Forget the value in all workers of this node."""
        self._generation[:] = os.urandom(8)


REGISTRIES: dict[str, Registry[Any]] = {}


def registry(name: str) -> Callable[[Callable[[], Value]], Registry[Value]]:
    """Cache what a function without parameters returns, until `RefreshRegistry` runs."""

    if callable(name):
        raise ImproperlyConfigured(f'{name!r} needs a name in its decorator, as in @registry("Prices").')

    def decorate(function: Callable[[], Value]) -> Registry[Value]:
        if inspect.iscoroutinefunction(function):
            raise ImproperlyConfigured(f"The registry {name} must be loaded by a function that is not async.")
        enter(REGISTRIES, entry := Registry(name, function))
        return entry

    return decorate
