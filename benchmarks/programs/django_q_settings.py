"""The smallest Django project that runs django-q2 on its ORM broker."""

import environ

from benchmarks.programs import database_url, options

SECRET_KEY = "benchmark"
USE_TZ = True
TIME_ZONE = "UTC"
INSTALLED_APPS = ["django_q"]
# Without lasting connections it reconnects for every statement.
DATABASES = {"default": {**environ.Env.db_url_config(database_url()), "CONN_MAX_AGE": None}}
Q_CLUSTER = {
    "orm": "default",
    "timeout": 300,
    "retry": 600,
    "save_limit": 0,  # Keep every result, as the others do. Pruning to the default 250 is slower too.
    "recycle": 1_000_000,  # Replacing a worker every 500 tasks stalls it.
    "log_level": "WARNING",
    **options(),
}
