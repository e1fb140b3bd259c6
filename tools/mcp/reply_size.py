"""The limit on a server's reply, applied as it arrives, where the SDK would read it whole."""

import codecs
from collections.abc import AsyncIterator, Callable
from contextvars import ContextVar
from encodings import utf_8
from typing import Any

import httpx2

MAX_REPLY_BYTES = 64_000_000
CAPPED_UTF_8 = "callboard_capped_utf_8"

on_long_line: ContextVar[Callable[[], None]] = ContextVar("on_long_line")
"""Set before a command is started, since the SDK makes that command's decoder itself."""


def too_large() -> str:
    return f"it is larger than {MAX_REPLY_BYTES:,} bytes."


class CappedBody(httpx2.AsyncByteStream):
    """The SDK caps each event of a stream, but reads any other reply whole."""

    def __init__(self, response: httpx2.Response) -> None:
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        self._body = response.stream
        self._announced = int(response.headers.get("content-length", 0))

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for piece in self._body:
            size += len(piece)
            if max(size, self._announced) > MAX_REPLY_BYTES:
                raise httpx2.StreamError(too_large())
            yield piece

    async def aclose(self) -> None:
        await self._body.aclose()


async def cap_response(response: httpx2.Response) -> None:
    # Compression was not asked for, and a small body could unpack to any size.
    response.headers.pop("content-encoding", None)
    is_stream = response.headers.get("content-type", "").lower().startswith("text/event-stream")
    if not (is_stream and response.is_success):
        response.stream = CappedBody(response)


class CappedLines(utf_8.IncrementalDecoder):
    """Of the SDK's reading of a command's output, the encoding is all that can be chosen."""

    line_bytes = 0

    def decode(self, data: Any, final: bool = False) -> str:
        lines = data.split(b"\n")
        if self.line_bytes + len(lines[0]) > MAX_REPLY_BYTES:
            on_long_line.get()()
            raise ConnectionError  # At this the SDK ends the session, and discards the rest.
        self.line_bytes = len(lines[-1]) + (self.line_bytes if len(lines) == 1 else 0)
        return super().decode(data, final)


_CODEC = codecs.CodecInfo(utf_8.encode, utf_8.decode, incrementaldecoder=CappedLines)
codecs.register({CAPPED_UTF_8: _CODEC}.get)
