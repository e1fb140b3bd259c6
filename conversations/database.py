"""The one crossing from the event loop to the ORM."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

from django.db import Error, connection

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

# One thread keeps writes in the order they were asked for, and keeps its connection: Channels'
# own wrapper would reconnect for every unit of work.
_thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="database")
_last_used = 0.0

# No database restarts in less.
TRUSTED_SECONDS = 0.2


async def in_database(
    work: Callable[Parameters, Result], *args: Parameters.args, **kwargs: Parameters.kwargs
) -> Result:
    """Run one whole, short unit of database work."""
    return await asyncio.wrap_future(_thread.submit(_run, partial(work, *args, **kwargs)))


def close_connection() -> None:
    _thread.submit(lambda: connection.close()).result()


def _run(work: Callable[[], Result]) -> Result:
    global _last_used
    was_idle = time.monotonic() - _last_used > TRUSTED_SECONDS
    if was_idle and connection.connection and not connection.is_usable():
        connection.close()
    try:
        return work()
    except Error:
        # The connection may be what failed; the next unit gets a new one.
        connection.close()
        raise
    finally:
        _last_used = time.monotonic()
