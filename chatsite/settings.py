"""Django's settings. The defaults are those of a real deployment."""

from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext

from chatsite import data_folder, environment
from chatsite.oidc import config as oidc_config

django_stubs_ext.monkeypatch()

PACKAGE = Path(__file__).resolve().parent
# The wheel carries templates and static files inside this package; a checkout has them beside it.
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent

PUBLIC_URL = environment.public_url()
OLLAMA_HOST = environment.ollama_url()
MODEL_CONCURRENCY = environment.whole_number("CALLBOARD_MODEL_CONCURRENCY", 1, least=1, most=1000)
QUEUE_LIMIT = environment.whole_number("CALLBOARD_QUEUE_LIMIT", 100, least=1, most=100_000)
LOG_RETENTION_DAYS = environment.whole_number(
    "CALLBOARD_LOG_RETENTION_DAYS", 90, least=1, most=36_500
)
USER_STORAGE_BYTES = 1_000_000 * environment.whole_number(
    "CALLBOARD_USER_STORAGE_MB", 10_000, least=1, most=100_000_000
)
SHUTDOWN_SECONDS = environment.whole_number("CALLBOARD_SHUTDOWN_SECONDS", 25, least=0, most=3600)
REDIS_URL = environment.redis_url()
METRICS_TOKEN = environment.long_secret("CALLBOARD_METRICS_TOKEN")
OIDC = oidc_config.read()
DATA_DIR = data_folder.create()

DEBUG = False
SECRET_KEY = environment.long_secret("CALLBOARD_SECRET_KEY", least=50) or data_folder.secret(
    DATA_DIR / "secret-key"
)
# Apart from Django's, which can be changed at the cost of signing everyone out.
ENCRYPTION_KEY = environment.long_secret("CALLBOARD_ENCRYPTION_KEY") or data_folder.secret(
    DATA_DIR / "encryption-key"
)

# `callboard serve` adds to these when it listens on another address.
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
CSRF_TRUSTED_ORIGINS = []
if PUBLIC_URL:
    ALLOWED_HOSTS.append(environment.bracketed(urlsplit(PUBLIC_URL).hostname or ""))
    CSRF_TRUSTED_ORIGINS.append(PUBLIC_URL)

IS_HTTPS = PUBLIC_URL.startswith("https:")
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = IS_HTTPS
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if IS_HTTPS else None
# Callboard speaks no TLS itself, so an https address means that there is a proxy.
PROXY_COUNT = environment.whole_number("CALLBOARD_PROXY_COUNT", int(IS_HTTPS), least=0, most=10)
SECURE_HSTS_SECONDS = IS_HTTPS * environment.whole_number(
    "CALLBOARD_HSTS_SECONDS", 30 * 24 * 3600, least=0, most=999_999_999
)
if IS_HTTPS:
    SILENCED_SYSTEM_CHECKS = [
        "security.W005",  # HSTS for subdomains, which are not Callboard's to decide for.
        "security.W008",  # Redirecting plain HTTP, which only the proxy hears.
        "security.W021",  # HSTS preloading, which binds a whole domain.
    ]
# On plain HTTP, browsers ignore this header and log an error about it.
SECURE_CROSS_ORIGIN_OPENER_POLICY = "same-origin" if IS_HTTPS else None

# Every port of a host shares its cookies, so Django's own names would clash with other apps'.
SESSION_COOKIE_NAME = "callboard_session"
CSRF_COOKIE_NAME = "callboard_csrf"
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"

INSTALLED_APPS = [
    "chatsite",
    "conversations",
    "tools",
    "chatsite.admin_site.CallboardAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_htmx",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "chatsite.static_files.StaticFilesMiddleware",
    "django.middleware.gzip.GZipMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "chatsite.monitoring.probes.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]
if OIDC:
    INSTALLED_APPS += [
        "allauth",
        "allauth.account",
        "allauth.socialaccount",
        "allauth.socialaccount.providers.openid_connect",
    ]
    MIDDLEWARE.append("allauth.account.middleware.AccountMiddleware")
    SOCIALACCOUNT_ADAPTER = "chatsite.oidc.protocol.Outcomes"
    SOCIALACCOUNT_PROVIDERS = OIDC.for_allauth()
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
        "object-src": ["'none'"],
    }
}
ROOT_URLCONF = "chatsite.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "chatsite.appearance.theme",
            ]
        },
    }
]

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
if postgres := environment.postgres():
    DATABASES = {"default": postgres}
else:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": str(data_folder.private_file(DATA_DIR / "callboard.sqlite3")),
            "OPTIONS": {
                # A deferred transaction can fail at once with "database is locked".
                "transaction_mode": "IMMEDIATE",
                "timeout": 20,
                "init_command": "PRAGMA journal_mode=WAL;PRAGMA synchronous=NORMAL",
            },
        }
    }
CACHES = {
    "default": {
        "BACKEND": "chatsite.cache.SharedCache",
        "LOCATION": "callboard_cache",
        # Past this, rate limits that are still running would be thrown out.
        "OPTIONS": {"MAX_ENTRIES": 50_000},
    }
}

LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "/"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ["UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword"]
]
TIME_ZONE = environment.time_zone()
# One language for the server. Going by the browser would translate Django's own strings alone, and
# label an English page as Arabic, wherever Callboard has no translation.
LANGUAGE_CODE = environment.language()
LOCALE_PATHS = [DATA_DIR / "locale"]

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
# No URL serves this folder: a view hands each file to its owner.
MEDIA_ROOT = environment.uploads_folder() or DATA_DIR / "uploads"
FILE_UPLOAD_PERMISSIONS = 0o600
FILE_UPLOAD_DIRECTORY_PERMISSIONS = 0o700
STORAGES = {
    "default": environment.uploads_bucket()
    or {"BACKEND": "django.core.files.storage.FileSystemStorage"},
    "staticfiles": {"BACKEND": "chatsite.static_files.VersionedStorage"},
}

LOG_FORMAT = environment.choice("CALLBOARD_LOG_FORMAT", "text", "json", "unfiltered")
# With DEBUG off, Django's own configuration sends errors to email and nowhere else.
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"()": "chatsite.monitoring.logs.TextFormatter"},
        "json": {"()": "chatsite.monitoring.logs.JsonFormatter"},
        "unfiltered": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"},
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": LOG_FORMAT}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        # Its warnings are one line for each 404.
        "django.request": {"level": "ERROR"},
        # Its warnings repeat an error that it raises anyway.
        "psycopg": {"level": "ERROR"},
        # The visitor is told what to do; the log would get a traceback and the wrong advice.
        "django.security.DisallowedHost": {"level": "CRITICAL"},
    },
}
