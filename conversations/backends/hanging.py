"""Telling a server that has hung from one that is loading a model or reading a long prompt."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator

from conversations.backends.client import ServerClient, not_answering
from conversations.backends.protocol import BackendError, Chunk, ModelRequest

QUIET_SECONDS = 5.0
PING_SECONDS = 15.0


async def watched_stream(
    client: ServerClient, request: ModelRequest
) -> AsyncGenerator[Chunk, None]:
    """The client's stream, or ServerFault if the server misses a ping before the first chunk."""
    async with contextlib.aclosing(client.stream(request)) as chunks:
        try:
            async with asyncio.timeout(None) as patience:
                watcher = asyncio.create_task(_end_at_a_missed_ping(client, patience))
                try:
                    first = await anext(chunks)
                finally:
                    watcher.cancel()
        except TimeoutError as error:
            raise not_answering(client.server) from error
        yield first
        async for chunk in chunks:
            yield chunk


async def _end_at_a_missed_ping(client: ServerClient, patience: asyncio.Timeout) -> None:
    with contextlib.suppress(TimeoutError, BackendError):
        while True:
            await asyncio.sleep(QUIET_SECONDS)
            async with asyncio.timeout(PING_SECONDS):
                await client.ping()
    patience.reschedule(0)
