"""Django's settings, read from the environment (docs/operating.md). Importing them starts and creates nothing."""

from datetime import timedelta
from urllib.parse import urlsplit

import django_stubs_ext

from tracker.admin.account import oidc_settings
from tracker.api import config
from tracker.server import env
from tracker.server.data import DataDirectory
from tracker.server.database_url import connection_from
from tracker.server.messages import LEAN_PREFIXES
from tracker.server.postgres import EmbeddedPostgres

# Lets annotations such as ModelAdmin[Issue] run.
django_stubs_ext.monkeypatch()

_data = DataDirectory()

# Baton's own

BATON_PUBLIC_URL = env.origin("BATON_PUBLIC_URL", "http://127.0.0.1:3100")
BATON_ALLOWED_OUTBOUND_HOSTS = env.words("BATON_ALLOWED_OUTBOUND_HOSTS")
BATON_CLEANUP_GRACE_SECONDS = env.seconds("BATON_CLEANUP_GRACE_SECONDS", 5)
BATON_WORKSPACE_HOOK_TIMEOUT_SECONDS = env.seconds("BATON_WORKSPACE_HOOK_TIMEOUT_SECONDS", 10)
BATON_DELIVERY_RETENTION_DAYS = env.integer("BATON_DELIVERY_RETENTION_DAYS", 30, minimum=1)
BATON_RUN_RETENTION_DAYS = env.integer("BATON_RUN_RETENTION_DAYS", 90, minimum=1)
BATON_LOG_RETENTION_DAYS = env.integer("BATON_LOG_RETENTION_DAYS", 14, minimum=1)
BATON_OUTAGE_SECONDS = env.seconds("BATON_OUTAGE_SECONDS", 900)
BATON_RATE_LIMIT = env.integer("BATON_RATE_LIMIT", 1000, minimum=1)
BATON_WEB_THREADS = env.integer("BATON_WEB_THREADS", 3, minimum=1)
BATON_PIN_WORKERS = env.switch("BATON_PIN_WORKERS", default=True)
BATON_HTTP2 = env.switch("BATON_HTTP2", default=False)
BATON_SILENCE_SECONDS = env.integer("BATON_SILENCE_SECONDS", 30, minimum=1)
BATON_JOB_CONCURRENCY = env.integer("BATON_JOB_CONCURRENCY", 8, minimum=1)
BATON_DELIVERY_CONCURRENCY = env.integer("BATON_DELIVERY_CONCURRENCY", 500, minimum=1)

# Application

DEBUG = False
ROOT_URLCONF = "tracker.urls"
USE_I18N = False
USE_TZ = True
TIME_ZONE = "UTC"

INSTALLED_APPS = [
    "tracker.apps.DeskConfig",  # first, so that its templates override the admin's
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_filters",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
    "procrastinate.contrib.django",
    "reviews",
    "tracker.server",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "tracker.server.middleware.SessionMiddleware",
    "tracker.server.middleware.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "tracker.server.middleware.AuthenticationMiddleware",
    "tracker.server.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
    "tracker.server.outages.DatabaseAwayMiddleware",
]

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    },
]

STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # served from the installed packages, with no collectstatic
DATA_UPLOAD_MAX_MEMORY_SIZE = None  # the front caps bodies, by path
DATA_UPLOAD_MAX_NUMBER_FIELDS = 2000  # the largest policy form: 20 stages of 50 participants

REST_FRAMEWORK = config.REST_FRAMEWORK
SPECTACULAR_SETTINGS = config.SPECTACULAR_SETTINGS

# Database

_external = connection_from("DATABASE_URL")
_connection = _external or EmbeddedPostgres(_data.path).connection
# Off unless asked for where there may be a pooler. Django's own cursors bind on the client, and never prepare.
_prepare = env.switch("BATON_PREPARED_STATEMENTS", default=not _external)
BATON_DIRECT_DATABASE = connection_from("BATON_DIRECT_DATABASE_URL")
DATABASES = {
    "default": {
        "ENGINE": "reviews.db.backend",
        "NAME": _connection.pop("dbname"),
        **{key.upper(): _connection.pop(key, "") for key in ("host", "port", "user", "password")},
        "OPTIONS": {**_connection, "prepare_threshold": 0 if _prepare else None},
        "CONN_MAX_AGE": None,
        "DISABLE_SERVER_SIDE_CURSORS": True,  # they outlive a transaction, which PgBouncer does not allow
    },
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Logins and secrets

# Django refuses to use an empty key, so nothing is ever encrypted with one that is not kept.
SECRET_KEY, *SECRET_KEY_FALLBACKS = [*(_data.secret_keys() or [""]), *env.words("BATON_SECRET_KEY_FALLBACKS")]

AUTH_USER_MODEL = "reviews.Person"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL = "/admin/login/"
LOGIN_REDIRECT_URL = "/admin/"
PASSWORD_RESET_TIMEOUT = 86_400
CSRF_FAILURE_VIEW = "tracker.admin.account.stale_forms.failure_view"

AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=5)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]  # both, or anyone could lock anyone out
AXES_RESET_ON_SUCCESS = True
AXES_CLIENT_IP_CALLABLE = "tracker.server.proxy.client_address"
AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = False
AXES_LOCKOUT_TEMPLATE = "desk/locked_out.html"

# Single sign-on. Off while there is no issuer.

BATON_OIDC_ISSUER, BATON_OIDC_CLIENT_ID, BATON_OIDC_CLIENT_SECRET = oidc_settings.provider()
BATON_OIDC_NAME = env.text("BATON_OIDC_NAME", "single sign-on")

# Behind a TLS proxy. An https address turns all of this on.

_public = urlsplit(BATON_PUBLIC_URL)
_tls = _public.scheme == "https"
BATON_PROXY_COUNT = env.integer("BATON_PROXY_COUNT", 1 if _tls else 0)
ALLOWED_HOSTS = env.words("BATON_ALLOWED_HOSTS") or (
    [_public.hostname or "", "localhost", "127.0.0.1"] if _tls else ["*"]
)
CSRF_TRUSTED_ORIGINS = [BATON_PUBLIC_URL]
CSRF_COOKIE_SECURE = SESSION_COOKIE_SECURE = SECURE_SSL_REDIRECT = _tls
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if _tls else None
SECURE_REDIRECT_EXEMPT = [f"^{prefix[1:]}" for prefix in LEAN_PREFIXES]  # a program would not follow the redirect
SECURE_SSL_HOST = _public.netloc
SECURE_HSTS_SECONDS = env.integer("BATON_HSTS_SECONDS", 86_400) if _tls else 0
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = _tls

# Mail. Off while there is no host.

_mail_security = env.choice("BATON_EMAIL_SECURITY", "none", "starttls", "tls")
EMAIL_HOST = env.text("BATON_EMAIL_HOST")
EMAIL_PORT = env.integer("BATON_EMAIL_PORT", {"none": 25, "starttls": 587, "tls": 465}[_mail_security], minimum=1)
EMAIL_HOST_USER = env.text("BATON_EMAIL_USER")
EMAIL_HOST_PASSWORD = env.text("BATON_EMAIL_PASSWORD")
EMAIL_USE_TLS = _mail_security == "starttls"
EMAIL_USE_SSL = _mail_security == "tls"
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = env.text("BATON_EMAIL_FROM", "baton@localhost")

# Logs

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "tracker.server.logs.JsonFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {
        "handlers": ["stderr"],
        "level": env.choice("BATON_LOG_LEVEL", "info", "debug", "warning", "error").upper(),
    },
    "loggers": {
        # The access log already has every refusal.
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
        # Below this level these quote job arguments, URLs and typed user names.
        **{name: {"level": "WARNING"} for name in ("procrastinate", "httpx", "httpcore", "psycopg", "asyncio")},
        **{name: {"level": "ERROR"} for name in ("axes", "filelock", "markdown_it")},
        "_granian": {"handlers": [], "propagate": True},
    },
}
