"""The commands, checks and registries that this process knows."""

from jobs.catalog.entries import Check, Command, check, command
from jobs.catalog.loading import checks, commands, registries
from jobs.catalog.parameters import Parameter, Secret
from jobs.catalog.registries import Registry, registry
from jobs.catalog.run import Run

__all__ = [
    "Check",
    "Command",
    "Parameter",
    "Registry",
    "Run",
    "Secret",
    "check",
    "checks",
    "command",
    "commands",
    "registries",
    "registry",
]
