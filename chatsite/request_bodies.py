"""Request bodies, capped as they arrive and kept out of memory.

Daphne takes a whole body of any size before the application hears of it, and Twisted and Daphne
then each read all of it into memory.
"""

import asyncio
import json
from importlib import import_module
from io import BytesIO
from typing import IO, Any

from daphne.http_protocol import WebRequest
from django.conf import settings
from django.contrib import auth
from django.http import HttpRequest
from django.utils.translation import gettext as _

from conversations.database import in_database

MEGABYTE = 2**20
LIMIT = 64 * MEGABYTE
IMPORT_LIMIT = 2048 * MEGABYTE
IMPORT_PATH = b"/your-data/"
SECONDS_TO_READ_REFUSAL = 5


class LimitedRequest(WebRequest):  # type: ignore[misc]
    content: IO[bytes]
    spooled_body: IO[bytes] | None = None
    is_refused = False

    def __init__(self, *args: Any) -> None:
        super().__init__(*args, parsePOSTFormSubmission=False)

    def gotLength(self, length: int | None) -> None:
        # The request is not told its own path until the body is in.
        path = self.channel._path.partition(b"?")[0]
        # Django reads no form whose length is not given.
        self.limit = IMPORT_LIMIT if path == IMPORT_PATH and length else LIMIT
        super().gotLength(length)
        if (length or 0) > self.limit:
            self.refuse_as_too_large()
        elif (length or 0) > LIMIT:
            self.transport.pauseProducing()
            is_waiting = self.requestHeaders.hasHeader(b"Expect")
            self.requestHeaders.removeHeader(b"Expect")
            self.session_check = asyncio.create_task(self.read_on_if_signed_in(is_waiting))

    async def read_on_if_signed_in(self, is_waiting: bool) -> None:
        key = self.getCookie(settings.SESSION_COOKIE_NAME.encode()) or b""
        may_send = False
        try:
            may_send = await in_database(is_signed_in, key.decode("latin-1"))
        finally:
            if self.channel:  # Otherwise the client has gone.
                if not may_send:
                    self.refuse(_("Sign in first, then send the file again."))
                elif is_waiting:
                    self.channel._send100Continue()
                self.transport.resumeProducing()

    def handleContentChunk(self, data: bytes) -> None:
        if self.is_refused:
            return
        if self.content.tell() + len(data) > self.limit:
            self.refuse_as_too_large()
        else:
            super().handleContentChunk(data)

    def requestReceived(self, *request_line: bytes) -> None:
        if self.is_refused:
            return
        if not isinstance(self.content, BytesIO):
            self.content.seek(0)
            self.spooled_body, self.content = self.content, BytesIO()
        super().requestReceived(*request_line)

    def refuse_as_too_large(self) -> None:
        message = _("This request is too large. Callboard takes up to %(size)s MB here.")
        self.refuse(message % {"size": f"{self.limit // MEGABYTE:,}"})

    def refuse(self, message: str) -> None:
        self.is_refused = True
        self.content.close()
        # Otherwise Twisted would go on to ask for the body.
        self.requestHeaders.removeHeader(b"Expect")
        self.transport.write(refusal(self.channel._path, message))
        # Closing while data still comes resets the connection, and the client loses the answer.
        self.channel.dataReceived = lambda data: None
        asyncio.get_event_loop().call_later(SECONDS_TO_READ_REFUSAL, self.transport.loseConnection)


def is_signed_in(session_key: str) -> bool:
    request = HttpRequest()
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(session_key)
    return auth.get_user(request).is_authenticated


def refusal(path: bytes, message: str) -> bytes:
    kind, body = "text/plain; charset=utf-8", message
    if path.startswith(b"/v1/"):
        error = {"type": "invalid_request_error", "param": None, "code": "request_too_large"}
        kind, body = "application/json", json.dumps({"error": {"message": body, **error}})
    return (
        "HTTP/1.1 413 Content Too Large\r\nConnection: close\r\n"
        f"Content-Type: {kind}\r\nContent-Length: {len(body.encode())}\r\n\r\n{body}"
    ).encode()


def reading_spooled_bodies(application: Any) -> Any:
    """Hands over `scope["spooled_body"]` in pieces, before the empty body that Daphne saw."""

    async def run(scope: dict[str, Any], receive: Any, send: Any) -> None:
        if (body := scope.pop("spooled_body")) is None:
            await application(scope, receive, send)
            return

        async def receive_piece() -> Any:
            if not body.closed and (piece := body.read(MEGABYTE)):
                await asyncio.sleep(0)  # Replies go on streaming meanwhile.
                return {"type": "http.request", "body": piece, "more_body": True}
            body.close()
            return await receive()

        with body:
            await application(scope, receive_piece, send)

    return run
