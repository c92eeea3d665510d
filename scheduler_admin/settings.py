"""Settings of the standalone project. Everything that varies comes from the environment and `.env`."""

from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

from jobs.conf import parse_config
from jobs.console.security import POLICY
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
    _url = urlsplit(_config.url)
    ALLOWED_HOSTS.append(f"[{_url.hostname}]" if ":" in (_url.hostname or "") else _url.hostname or "")
    CSRF_TRUSTED_ORIGINS = [f"{_url.scheme}://{_url.netloc}"]
    FORCE_SCRIPT_NAME = _url.path or None  # For a proxy that strips the path.
    if _url.scheme == "https":
        SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
        SECURE_HSTS_SECONDS = 365 * 86400
        # The proxy that ends TLS redirects; here it would loop unless that proxy is trusted, and would
        # turn health checks away. Subdomains and browsers' preload lists are for the domain's owner.
        SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W008", "security.W021"]
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")  # trust_proxies drops a stranger's.

INSTALLED_APPS = [
    "jobs",
    "scheduler_admin.admin_site.SuperuserAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "crispy_forms",
    "crispy_bootstrap5",
    "django_q",
]

MIDDLEWARE = [
    "jobs.rest.health.under_any_host_name",
    "scheduler_admin.proxies.trust_proxies",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "csp.middleware.CSPMiddleware",
    "axes.middleware.AxesMiddleware",
]
CONTENT_SECURITY_POLICY = {"DIRECTIVES": POLICY}
CSRF_FAILURE_VIEW = "jobs.console.errors.csrf_failure"

LOGIN_URL = "console:sign_in"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{rule}Validator"}
    for rule in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
# By user and address together, so that a stranger cannot lock an administrator out.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_LOCKOUT_CALLABLE = "jobs.console.account.locked_out"
AXES_DISABLE_ACCESS_LOG = True
AXES_VERBOSE = False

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
STATIC_URL = f"{urlsplit(_config.url or '').path}/static/"
STATICFILES_DIRS = [_checkout / "static"] if _is_checkout else []
WHITENOISE_USE_FINDERS = True
CRISPY_ALLOWED_TEMPLATE_PACKS = ["bootstrap5"]
CRISPY_TEMPLATE_PACK = "bootstrap5"

Q_CLUSTER = {"name": "scheduler-admin", "orm": "default", "timeout": 60, "retry": 90, "scheduler": False}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"line": {"format": "%(asctime)s %(levelname)s %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"jobs": {"level": _config.log_level}},
}
