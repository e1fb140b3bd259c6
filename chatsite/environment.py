"""Environment variables, read and checked. One that is set but empty counts as unset."""

import os
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import dj_database_url
import tzlocal
from django.conf import global_settings
from django.core.exceptions import ImproperlyConfigured

DEFAULT_PORTS = {"http": 80, "https": 443}
OLLAMA_PORT = 11434


def text(name: str) -> str:
    return os.environ.get(name, "").strip()


def whole_number(name: str, default: int, *, least: int, most: int) -> int:
    value = text(name) or str(default)
    if not re.fullmatch(r"[0-9]{1,9}", value) or not least <= int(value) <= most:
        raise ImproperlyConfigured(
            f"{name} must be a whole number from {least} to {most}, not {value!r}."
        )
    return int(value)


def choice(name: str, *choices: str) -> str:
    """The first is the default."""
    if (value := text(name).lower() or choices[0]) not in choices:
        raise ImproperlyConfigured(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
    return value


def long_secret(name: str, *, least: int = 32) -> str:
    if 0 < len(text(name)) < least:
        raise ImproperlyConfigured(f"{name} must be at least {least} random characters.")
    return text(name)


def public_url() -> str:
    """CALLBOARD_URL, spelt as a browser spells an origin."""
    if not (value := text("CALLBOARD_URL")):
        return ""
    url = web_address(value)
    if url is None or url.path.strip("/") or "@" in url.netloc:
        raise ImproperlyConfigured(
            "CALLBOARD_URL must be an address with no path, such as https://chat.example.com."
        )
    port = "" if url.port in (None, DEFAULT_PORTS[url.scheme]) else f":{url.port}"
    return f"{url.scheme}://{bracketed(url.hostname or '').encode('idna').decode()}{port}"


def ollama_url() -> str:
    """OLLAMA_HOST as a URL. Ollama itself also takes `host`, `host:port` and `:port`."""
    value = text("OLLAMA_HOST")
    has_scheme = "://" in value
    if not has_scheme:
        value = f"http://{'127.0.0.1' if value[:1] in ('', ':') else ''}{value}"
    if (url := web_address(value)) is None:
        raise ImproperlyConfigured(
            "OLLAMA_HOST must be an address such as 127.0.0.1:11434 or https://ollama.example.com."
        )
    if url.port is None and not has_scheme:
        url = url._replace(netloc=f"{url.netloc.removesuffix(':')}:{OLLAMA_PORT}")
    # People set these for Ollama to listen on, but Windows cannot connect to them.
    netloc = re.sub(r"^0\.0\.0\.0(?=:|$)", "127.0.0.1", url.netloc).replace("[::]", "[::1]")
    return url._replace(netloc=netloc).geturl().rstrip("/")


def time_zone() -> str:
    """TZ, or else the machine's zone. A container often has neither."""
    try:
        # tzlocal would take the machine's zone instead of a misspelt one.
        if (name := text("TZ")) and not name.startswith((":", "/")):
            return ZoneInfo(name).key
        return tzlocal.get_localzone_name() or "UTC"
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise ImproperlyConfigured(
            "This machine's time zone is unclear. Set TZ to a name such as Europe/Paris."
        ) from error


def language() -> str:
    code = text("CALLBOARD_LANGUAGE").lower().replace("_", "-") or "en-us"
    if dict(global_settings.LANGUAGES).keys().isdisjoint([code, code.partition("-")[0]]):
        raise ImproperlyConfigured(
            f"CALLBOARD_LANGUAGE must be a code such as de or pt-br, not {code!r}."
        )
    return code


def postgres() -> dict[str, Any] | None:
    if not (value := text("DATABASE_URL")):
        return None
    # The value holds a password, so no error repeats it.
    malformed = "DATABASE_URL must look like postgres://user:password@host:5432/name."
    try:
        database: dict[str, Any] = dict(dj_database_url.parse(value))
    except ValueError:
        raise ImproperlyConfigured(malformed) from None
    if database["ENGINE"] != "django.db.backends.postgresql":
        raise ImproperlyConfigured(malformed)
    require_extra("DATABASE_URL", extra="postgres", module="psycopg")
    # A host that has gone silent would hold each request, and /healthz, for over two minutes.
    database["OPTIONS"] = {"connect_timeout": 5} | database.get("OPTIONS", {})
    return database


def redis_url() -> str:
    if not (value := text("REDIS_URL")):
        return ""
    try:
        url = urlsplit(value)
        is_server = url.hostname and url.port != 0 and re.fullmatch(r"/?[0-9]*", url.path)
        is_usable = {"redis": is_server, "rediss": is_server, "unix": url.path}.get(url.scheme)
    except ValueError:
        is_usable = None
    if not is_usable:
        raise ImproperlyConfigured("REDIS_URL must look like redis://:password@host:6379/0.")
    require_extra("REDIS_URL", extra="redis", module="redis")
    return value


def uploads_bucket() -> dict[str, Any] | None:
    """The storage that CALLBOARD_UPLOADS names, if it is a bucket."""
    if "://" not in (value := text("CALLBOARD_UPLOADS")):
        return None
    if not (found := re.fullmatch(r"s3://([\w.-]+)((?:/[^/]+)*)/?", value)):
        raise ImproperlyConfigured("CALLBOARD_UPLOADS must be a folder, or s3://bucket/prefix.")
    require_extra("CALLBOARD_UPLOADS", extra="s3", module="storages")
    options = {"bucket_name": found[1], "location": found[2][1:], "max_memory_size": 2**20}
    return {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": options}


def uploads_folder() -> Path | None:
    if "://" in (value := text("CALLBOARD_UPLOADS")) or not value:
        return None
    # Making it would hide a share that is not mounted.
    if not os.path.isdir(folder := os.path.expanduser(value)):  # noqa: PTH111, PTH112
        raise ImproperlyConfigured(
            f"CALLBOARD_UPLOADS must be a folder that exists, not {value!r}."
        )
    return Path(folder).resolve()


def require_extra(name: str, *, extra: str, module: str) -> None:
    if not find_spec(module):
        raise ImproperlyConfigured(
            f'{name} needs the {extra} extra: run pip install ".[{extra}]" in the clone.'
        )


def bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def web_address(value: str) -> SplitResult | None:
    try:
        url = urlsplit(value)
        host, _ = (url.hostname or "").encode("idna"), url.port
    except ValueError:
        return None
    is_plain = re.fullmatch(rb"[\w.:-]+", host) and not (url.query or url.fragment)
    return url if is_plain and url.scheme in DEFAULT_PORTS else None
