"""A reload on one worker leaves a stamp in the database, so that the others reload too."""

import threading
import time
from collections.abc import Callable

from django.conf import settings
from django.core.cache import cache

from tools import registry

TOOLS = "reloaded:tools"

loaders: dict[str, Callable[[], object]] = {TOOLS: registry.reload}
"""By the key of its stamp."""
listeners: list[Callable[[], None]] = []
"""Told of each new stamp, on the thread that made it."""

# A reload from before this is in what the process loaded as it started.
_started = time.time() - 60
_followed: dict[str, float] = {}
_lock = threading.Lock()


def announce(key: str) -> None:
    """This process has reloaded."""
    if settings.REDIS_URL:
        with _lock:
            stamp = _followed[key] = time.time()
            cache.set(key, stamp, timeout=None)
        for listener in listeners:
            listener()


def missed() -> dict[str, float]:
    stamps = cache.get_many(loaders) if settings.REDIS_URL else {}
    return {key: at for key, at in stamps.items() if at > _started and at != _followed.get(key)}


def catch_up() -> None:
    with _lock:
        for key, stamp in missed().items():
            loaders[key]()
            _followed[key] = stamp
