"""The scheduler, as a Django app. Programs import `jobs.api`."""

__version__ = "1.0.0"
