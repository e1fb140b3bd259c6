"""One opening of a pipe or an HTTP session, and what it can tell of a failure."""

import contextlib
import io
import os
import threading
from collections.abc import AsyncIterator, Callable
from typing import Any

import httpx2
from django.db import DatabaseError
from mcp import ConnectionClosedError, MCPError, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from tools.mcp import reply_size
from tools.mcp.targets import Target

KEPT_OUTPUT_BYTES = 64_000
SHOWN_OUTPUT_CHARACTERS = 2_000
NEEDS_OAUTH = (
    "It needs an OAuth sign-in, which Callboard does not do. "
    "If it also takes a token, an admin can give that as an Authorization header."
)


class Transport:
    def __init__(self, target: Target, on_exit: Callable[[], None]) -> None:
        self._target = target
        self._on_exit = on_exit
        self._output = b""
        self._ending = "The connection was lost." if target.url else "Its process ended."
        self.refusal = ""
        """What the status of the latest HTTP reply means, if it was an error."""

    @property
    def output(self) -> str:
        """The end of what a command has written to stderr."""
        text: str = self._target.redacted(self._output.decode(errors="replace"))
        return text[-SHOWN_OUTPUT_CHARACTERS:].strip()

    def open(self) -> contextlib.AbstractAsyncContextManager[Any]:
        return self._http() if self._target.url else self._stdio()

    def explain(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        cause = error.__cause__ or error
        if isinstance(error, TimeoutError) or isinstance(cause, httpx2.TimeoutException):
            text = "It does not answer."
        elif isinstance(cause, httpx2.ConnectError):
            text = f"It can't be reached: {cause}."
        elif isinstance(error, ConnectionClosedError):
            text = self._ending
        elif isinstance(error, OSError) and self._target.command:
            text = f"Its command can't be started: {error.strerror}: {error.filename}."
        elif isinstance(error, DatabaseError):
            text = f"Its tools could not be stored: {error}."
        elif isinstance(error, MCPError):
            text = self.refusal or f"It answered: {error}"
        else:
            # Not the message: a validation error quotes the reply, cut where a secret may be.
            text = f"It does not speak MCP as expected ({type(error).__name__})."
        return str(self._target.redacted(text))[:1000]

    @contextlib.asynccontextmanager
    async def _http(self) -> AsyncIterator[Any]:
        async with (
            httpx2.AsyncClient(
                headers={**self._target.values, "Accept-Encoding": "identity"},
                timeout=httpx2.Timeout(10, read=None),  # Each call has its row's own limit.
                trust_env=False,
                event_hooks={"response": [self._note_status, reply_size.cap_response]},
            ) as client,
            streamable_http_client(
                self._target.url,
                http_client=client,
                max_sse_event_size=reply_size.MAX_REPLY_BYTES,
                keep_open_on_network_error=True,
            ) as streams,
        ):
            yield streams

    async def _note_status(self, response: httpx2.Response) -> None:
        if response.request.method != "POST":
            return
        status = response.status_code
        challenge = response.headers.get("WWW-Authenticate", "")
        if status == 401 and "resource_metadata" in challenge and not self._target.values:
            self.refusal = NEEDS_OAUTH
        elif status in (401, 403) and self._target.values:
            self.refusal = f"It refused its headers (HTTP {status}). An admin must check the token."
            self.refusal += " It may need OAuth." if "resource_metadata" in challenge else ""
        elif status == 401:
            self.refusal = "It needs a token in a header, or OAuth, which Callboard does not do."
        elif status in (404, 405):
            self.refusal = f"Its URL is not a streamable HTTP endpoint (HTTP {status})."
        else:
            self.refusal = f"It answered with HTTP {status}." if status > 400 else ""

    @contextlib.asynccontextmanager
    async def _stdio(self) -> AsyncIterator[Any]:
        target = self._target
        # The SDK adds only HOME, PATH and the like from Callboard's own environment.
        parameters = StdioServerParameters(
            command=target.command,
            args=list(target.args),
            env=target.values,
            cwd=target.cwd,
            encoding=reply_size.CAPPED_UTF_8,
        )
        reply_size.on_long_line.set(self._note_long_line)
        # Not Callboard's own stderr, since a server can print its secrets.
        reading, writing = os.pipe()
        threading.Thread(target=self._read, args=[reading], name="mcp-stderr", daemon=True).start()
        with os.fdopen(writing, "w") as stderr:
            async with stdio_client(parameters, errlog=stderr) as streams:
                stderr.close()  # So that the pipe ends when the process does.
                yield streams

    def _note_long_line(self) -> None:
        self._ending = f"Its reply was refused: {reply_size.too_large()}"

    def _read(self, descriptor: int) -> None:
        with io.FileIO(descriptor) as pipe:
            while data := pipe.read(KEPT_OUTPUT_BYTES):
                self._output = (self._output + data)[-KEPT_OUTPUT_BYTES:]
        self._on_exit()
