"""One HTTP exchange, straight on ASGI."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from pydantic_core import to_json

from conversations.api.parameters import MAX_BODY_BYTES, too_large

Receive = Callable[[], Awaitable[Mapping[str, Any]]]
Send = Callable[[Mapping[str, Any]], Awaitable[None]]

EVERY_RESPONSE = {
    "cache-control": "no-store",
    "x-content-type-options": "nosniff",
    # Only a key lets anyone in, never a cookie, so a page from anywhere may ask.
    "access-control-allow-origin": "*",
    "access-control-expose-headers": "retry-after, x-should-retry",
}
EVENT_STREAM = {"content-type": "text/event-stream; charset=utf-8", "x-accel-buffering": "no"}


class Connection:
    def __init__(self, scope: Mapping[str, Any], receive: Receive, send: Send) -> None:
        self.method: str = scope["method"]
        self.path: str = scope["path"]
        self.headers: dict[str, str] = {
            name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]
        }
        self._receive, self._send = receive, send
        self.is_streaming = False
        self.has_left = False

    async def body(self) -> bytes:
        pieces, size, has_more = [], 0, True
        while has_more:
            message = await self._receive()
            pieces.append(message.get("body", b""))
            if (size := size + len(pieces[-1])) > MAX_BODY_BYTES:
                raise too_large(f"{MAX_BODY_BYTES:,} bytes")
            has_more = message.get("more_body", False)
        return b"".join(pieces)

    async def cancel_on_leaving(self, work: asyncio.Task[None]) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass
        self.has_left = True
        work.cancel()

    async def answer(self, value: object, status: int = 200, **headers: str) -> None:
        body = to_json(value)
        own = {"content-type": "application/json", "content-length": str(len(body))}
        await self._start(status, own | headers)
        await self._send({"type": "http.response.body", "body": body})

    async def stream(self, *events: object, is_last: bool = False) -> None:
        """With no events it sends a comment, which keeps the connection alive."""
        if not self.is_streaming:
            self.is_streaming = True
            await self._start(200, EVENT_STREAM)
        data = b"".join(b"data: %s\n\n" % to_json(event) for event in events) or b": waiting\n\n"
        data += b"data: [DONE]\n\n" if is_last else b""
        await self._send({"type": "http.response.body", "body": data, "more_body": not is_last})

    async def _start(self, status: int, headers: Mapping[str, str]) -> None:
        pairs = [
            (k.encode(), v.encode("latin-1")) for k, v in (EVERY_RESPONSE | {**headers}).items()
        ]
        await self._send({"type": "http.response.start", "status": status, "headers": pairs})
