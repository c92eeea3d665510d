"""Registers the built-in commands and checks, as any app's `scheduled.py` does."""
