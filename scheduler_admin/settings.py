"""Settings of the standalone project. Everything that varies comes from the environment and `.env`."""

from pathlib import Path
from urllib.parse import urlsplit

from jobs.conf import parse_config
from scheduler_admin import environment

environment.read_dotenv()

_config = parse_config({})
_data_dir = _config.make_data_dir()
_checkout = Path(__file__).resolve().parent.parent

DEBUG = False
SECRET_KEY = environment.secret_key(_data_dir)
DATABASES = {"default": environment.database(_data_dir)}
TIME_ZONE = environment.time_zone()
USE_TZ = True
USE_I18N = False

globals().update(environment.email())
EMAIL_TIMEOUT = 20
DEFAULT_FROM_EMAIL = environment.sender(_config.url)

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if _config.url:
    ALLOWED_HOSTS.append(urlsplit(_config.url).hostname or "")

INSTALLED_APPS = [
    "jobs",
    "scheduler_admin.admin_site.SuperuserAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "crispy_forms",
    "crispy_bootstrap5",
    "django_q",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]

ROOT_URLCONF = "scheduler_admin.urls"

# A wheel carries templates/ and static/ inside the app; a checkout keeps them at its top.
_is_checkout = (_checkout / "manage.py").exists()
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_checkout / "templates"] if _is_checkout else [],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [_checkout / "static"] if _is_checkout else []
WHITENOISE_USE_FINDERS = True

Q_CLUSTER = {"name": "scheduler-admin", "orm": "default", "timeout": 60, "retry": 90, "scheduler": False}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"line": {"format": "%(asctime)s %(levelname)s %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"jobs": {"level": _config.log_level}},
}
