"""Following a reload of tools or MCP servers that was made on another worker."""

import asyncio
import contextlib
import logging

from conversations.database import in_database
from conversations.workers.link import Subscriber, link
from tools import reloads
from tools.mcp.servers import off_the_loop

logger = logging.getLogger(__name__)

CHANNEL = "reloads"
LOOK_SECONDS = 2


async def follow() -> None:
    loop, due = asyncio.get_running_loop(), asyncio.Event()

    def tell_others() -> None:
        loop.call_soon_threadsafe(link.publish, CHANNEL, {})

    link.subscribe(CHANNEL, Subscriber(lambda *_: due.set()))
    reloads.listeners.append(tell_others)
    try:
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(LOOK_SECONDS):
                    await due.wait()
            due.clear()
            try:
                # Loading can be slow, so it has a thread of its own.
                if await in_database(reloads.missed):
                    await off_the_loop(reloads.catch_up)
            except Exception:
                logger.exception("Could not follow other workers' reloads; it will try again")
    finally:
        reloads.listeners.remove(tell_others)
