"""Reading a model's stream once a frame, since waking for each token costs more than the token."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable, Iterable
from typing import Any, Self

import httpx
from django.utils.translation import gettext as _

from conversations.backends.protocol import BackendError, Chunk, Text, Thinking

# With the work that follows a read, this keeps a token under 100 ms from the screen.
READ_SECONDS = 0.088
MAX_LINE_BYTES = 16_000_000


class Pacer:
    """While `is_on`, tokens gather in the socket's buffer between reads."""

    def __init__(self, response: httpx.Response) -> None:
        self.is_on = False
        self._network = response.extensions["network_stream"]
        self._last_read = 0.0

    def __enter__(self) -> Self:
        # httpx hands over one HTTP chunk at a time, and can't say whether more have arrived. The
        # socket's own read is the only place that knows.
        self._network.read = self._paced_read
        return self

    def __exit__(self, *_details: object) -> None:
        # The connection may already be back in the pool, and paced by its next user.
        if self._network.read == self._paced_read:
            del self._network.read

    async def _paced_read(self, *args: Any, **kwargs: Any) -> bytes:
        if self.is_on:
            await asyncio.sleep(self._last_read + READ_SECONDS - time.monotonic())
        data: bytes = await type(self._network).read(self._network, *args, **kwargs)
        self._last_read = time.monotonic()
        return data


async def read_paced(
    response: httpx.Response, read_line: Callable[[bytes], Iterable[Chunk]]
) -> AsyncGenerator[Chunk, None]:
    """The chunks in a response's lines. httpx's own lines also end at U+0085 and U+2028."""
    tail, words = bytearray(), 0
    with Pacer(response) as pacer:
        async for data in response.aiter_bytes():
            *lines, rest = data.split(b"\n")
            if lines and tail:
                lines[0] = bytes(tail) + lines[0]
                tail.clear()
            tail += rest
            if len(tail) > MAX_LINE_BYTES:
                too_long = _("The model server sent a line of more than %s bytes.")
                raise BackendError(too_long % f"{MAX_LINE_BYTES:,}")
            for line in filter(None, lines):
                for chunk in read_line(line):
                    # The first words, and whatever follows a call, are read at once.
                    words = words + 1 if isinstance(chunk, Text | Thinking) else 0
                    pacer.is_on = words > 2
                    yield chunk
