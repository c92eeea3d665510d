"""Django admin for the scheduler's tables. Nodes import this too, so it leaves the console out."""

from jobs.admin import history, job_tables, site_tables  # noqa: F401
