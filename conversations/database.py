"""The one crossing from the event loop to the ORM."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

from django.db import Error, connection

from conversations.models.lease import LEASE_TIME

logger = logging.getLogger(__name__)

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

# One thread keeps writes in the order they were asked for, and keeps its connection: Channels'
# own wrapper would reconnect for every unit of work.
_thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="database")
_last_used = 0.0

# No database restarts in less.
TRUSTED_SECONDS = 0.2
RETRY_SECONDS = 0.25


async def in_database(
    work: Callable[Parameters, Result], *args: Parameters.args, **kwargs: Parameters.kwargs
) -> Result:
    """Run one whole, short unit of database work."""
    return await asyncio.wrap_future(_thread.submit(_run, partial(work, *args, **kwargs)))


async def persistently(write: Callable[[], Awaitable[Result]]) -> Result:
    """For a write that no heartbeat would repeat: try for as long as a lease lasts."""
    deadline, pause = time.monotonic() + LEASE_TIME.total_seconds(), RETRY_SECONDS
    while True:
        try:
            return await write()
        except Error as error:
            if time.monotonic() > deadline:
                raise
            logger.warning("A turn's write failed with %s; trying again", type(error).__name__)
        await asyncio.sleep(pause)
        pause = min(2 * pause, 4 * RETRY_SECONDS)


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
