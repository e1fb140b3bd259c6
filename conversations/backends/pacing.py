"""Reading a model's stream once a frame, since waking for each token costs more than the token."""

import asyncio
import contextlib
import itertools
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator
from typing import Any

import aiohttp
from django.utils.translation import gettext as _

from conversations.backends.protocol import BackendError, Chunk, Text, Thinking

# Streams that are due within one tick share a wake-up.
TICK_SECONDS = 0.023
# With the work that follows a read, the first keeps a token under 100 ms from the screen.
FEWEST_TICKS, MOST_TICKS = 4, 9
# Past this rate, a busy worker draws fewer frames for each reply instead of falling behind.
READS_PER_TICK = 3
MAX_LINE_BYTES = 16_000_000

LineReader = Callable[[bytes], Iterable[Chunk]]

_streams: set[aiohttp.ClientResponse] = set()


async def read_paced(
    response: aiohttp.ClientResponse, read_line: LineReader
) -> AsyncGenerator[Chunk, None]:
    """The chunks in a response's lines, with the words that arrive together joined."""
    tail, gathered, words = bytearray(), b"", 0
    _streams.add(response)
    try:
        while data := gathered or await response.content.readany():
            *lines, rest = data.split(b"\n")
            if lines and tail:
                lines[0] = bytes(tail) + lines[0]
                tail.clear()
            tail += rest
            if len(tail) > MAX_LINE_BYTES:
                too_long = _("The model server sent a line of more than %s bytes.")
                raise BackendError(too_long % f"{MAX_LINE_BYTES:,}")
            due = _next_read()
            for chunk in _joined(lines, read_line):
                words = words + 1 if isinstance(chunk, Text | Thinking) else 0
                yield chunk
            # The first words, whatever follows a call, and the rest of a line are read at once.
            gathered = await _wait(response, until=due) if words > 2 and lines else b""
        # Ollama ends some answers with no line break. Half a line is a reply that broke off.
        with contextlib.suppress(ValueError):
            for chunk in _joined([bytes(tail)], read_line):
                yield chunk
    finally:
        _streams.remove(response)


def _joined(lines: list[bytes], read_line: LineReader) -> Iterator[Chunk]:
    found: list[Any] = []
    try:
        for line in filter(None, lines):
            found += read_line(line)
    finally:  # What came before an error is part of the reply.
        for kind, run in itertools.groupby(found, type):
            if kind is Text or kind is Thinking:
                yield kind("".join([chunk.text for chunk in run]))
            else:
                yield from run


def _next_read() -> float:
    ticks = min(max(FEWEST_TICKS, len(_streams) // READS_PER_TICK), MOST_TICKS)
    # A timer can fire a little early, so that the tick in hand seems not to have begun.
    tick = int(asyncio.get_running_loop().time() / TICK_SECONDS + 0.1)
    return (tick + ticks) * TICK_SECONDS


async def _wait(response: aiohttp.ClientResponse, until: float) -> bytes:
    """What has arrived by then, if anything."""
    # A paused TLS transport still reads its socket, and drops it all if the connection ends.
    if response.url.scheme != "https":
        return await _leave_unread(response, until)
    pieces = []
    with contextlib.suppress(TimeoutError, aiohttp.ClientError):  # The next read raises it again.
        async with asyncio.timeout_at(until):
            while piece := await response.content.readany():
                pieces.append(piece)
    return b"".join(pieces)


async def _leave_unread(response: aiohttp.ClientResponse, until: float) -> bytes:
    """Let tokens gather in the socket's buffer, where they wake nobody."""
    transport = response.connection and response.connection.transport
    if not (transport and transport.is_reading()):
        return b""
    if waiting := response.content.read_nowait():
        return waiting
    transport.pause_reading()
    timer = asyncio.get_running_loop().call_at(until, transport.resume_reading)
    try:
        return await response.content.readany()
    finally:
        timer.cancel()  # If it has not fired, the connection is about to be closed.
