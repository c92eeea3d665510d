"""The subcommands of `manage.py jobs`. Each module's `register` adds its own."""

from argparse import ArgumentParser

from jobs.management.subcommands import controlling, defining, listing, moving, operating, tailing, trying
from jobs.management.subcommands.arguments import Subcommands


def add_subcommands(parser: ArgumentParser) -> None:
    subcommands = Subcommands(parser)
    for module in (listing, tailing, defining, controlling, trying, moving, operating):
        module.register(subcommands)
