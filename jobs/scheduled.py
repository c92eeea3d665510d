"""Registers the built-in commands and checks, as any app's `scheduled.py` does."""

from jobs.builtin import broadcasting, checks, cleaning, http, procedures, python, shell  # noqa: F401
