import contextlib
import os
from unittest import mock

import pytest
from django.core.exceptions import ImproperlyConfigured
from hypothesis import given
from hypothesis import strategies as st

from chatsite import environment


def queue_limit():
    return environment.whole_number("CALLBOARD_QUEUE_LIMIT", 7, least=1, most=1000)


READERS = {
    "CALLBOARD_URL": environment.public_url,
    "OLLAMA_HOST": environment.ollama_url,
    "TZ": environment.time_zone,
    "DATABASE_URL": environment.postgres,
    "REDIS_URL": environment.redis_url,
    "CALLBOARD_QUEUE_LIMIT": queue_limit,
    "CALLBOARD_UPLOADS": lambda: environment.uploads_bucket() or environment.uploads_folder(),
    "CALLBOARD_LOG_FORMAT": lambda: environment.choice("CALLBOARD_LOG_FORMAT", "text", "json"),
}


def read(name, value):
    with mock.patch.dict(os.environ, {name: value}):
        return READERS[name]()


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("CALLBOARD_URL", "", ""),
        ("CALLBOARD_URL", " HTTPS://Chat.Example.com:443/ ", "https://chat.example.com"),
        ("CALLBOARD_URL", "http://box:8000", "http://box:8000"),
        ("CALLBOARD_URL", "http://[::1]:80", "http://[::1]"),
        ("CALLBOARD_URL", "https://bücher.example", "https://xn--bcher-kva.example"),
        ("OLLAMA_HOST", "", "http://127.0.0.1:11434"),
        ("OLLAMA_HOST", "box", "http://box:11434"),
        ("OLLAMA_HOST", ":9000", "http://127.0.0.1:9000"),
        ("OLLAMA_HOST", "[::1]", "http://[::1]:11434"),
        ("OLLAMA_HOST", "0.0.0.0", "http://127.0.0.1:11434"),
        ("OLLAMA_HOST", "http://[::]:9000", "http://[::1]:9000"),
        ("OLLAMA_HOST", "https://box/ollama/", "https://box/ollama"),
        ("CALLBOARD_QUEUE_LIMIT", "", 7),
        ("CALLBOARD_QUEUE_LIMIT", " 12\r", 12),
        ("DATABASE_URL", "", None),
        ("REDIS_URL", "", ""),
        ("REDIS_URL", " rediss://:pass@box:6380/2 ", "rediss://:pass@box:6380/2"),
        ("REDIS_URL", "unix:///run/redis.sock", "unix:///run/redis.sock"),
        ("CALLBOARD_UPLOADS", "", None),
        ("CALLBOARD_LOG_FORMAT", "", "text"),
        ("CALLBOARD_LOG_FORMAT", "JSON", "json"),
    ],
)
def test_a_setting_is_read_as_people_write_it(name, value, expected):
    assert read(name, value) == expected


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("CALLBOARD_URL", "chat.example.com"),
        ("CALLBOARD_URL", "https://example.com/chat"),
        ("CALLBOARD_URL", "https://*.example.com"),
        ("CALLBOARD_URL", "https://ada:hunter2@example.com"),
        ("CALLBOARD_URL", "http://box:99999"),
        ("OLLAMA_HOST", "box:port"),
        ("TZ", "Europe/Pariss"),
        ("OLLAMA_HOST", "ftp://box"),
        ("CALLBOARD_QUEUE_LIMIT", "0"),
        ("CALLBOARD_QUEUE_LIMIT", "1.5"),
        ("CALLBOARD_QUEUE_LIMIT", "1001"),
        ("REDIS_URL", "box:6379"),
        ("REDIS_URL", "redis://:hunter2@box:port"),
        ("REDIS_URL", "redis://:hunter2@box/chat"),
        ("CALLBOARD_UPLOADS", "/not/mounted"),
        ("CALLBOARD_UPLOADS", "s3://ada:hunter2@bucket"),
        ("CALLBOARD_UPLOADS", "ftp://box"),
        ("CALLBOARD_LOG_FORMAT", "xml"),
        ("DATABASE_URL", "mysql://ada:hunter2@box/chat"),
        ("DATABASE_URL", "postgres://ada:hunter2@box:port/chat"),
        ("DATABASE_URL", "hunter2"),
    ],
)
def test_a_bad_setting_is_named_and_its_password_is_not(name, value):
    with pytest.raises(ImproperlyConfigured, match=name) as caught:
        read(name, value)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(("query", "seconds"), [("", 5), ("&connect_timeout=30", 30)])
def test_connecting_to_postgresql_has_a_time_limit(query, seconds):
    database = read("DATABASE_URL", f"postgres://box/chat?sslmode=require{query}")
    assert database["OPTIONS"] == {"sslmode": "require", "connect_timeout": seconds}


pieces = st.sampled_from(["http://", "https://", "postgres://", "box", "80", *":/[].@?# é²-"])


@given(st.sampled_from(sorted(READERS)), st.lists(pieces).map("".join))
def test_any_value_is_refused_clearly_or_reads_back_the_same(name, value):
    with contextlib.suppress(ImproperlyConfigured):
        result = read(name, value)
        if isinstance(result, str):
            assert read(name, result) == result
