"""A request whose answer is a stream of lines.

It goes through aiohttp, whose parser takes a tenth of the time that httpx's needs for each token.
Its failures are httpx's, like those of a model server's other requests.
"""

import asyncio
import contextlib
import contextvars
import json
import urllib.request
from collections.abc import AsyncGenerator, Mapping
from dataclasses import dataclass
from ssl import SSLContext
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import httpx

from conversations.backends.pacing import LineReader, read_paced
from conversations.backends.protocol import Chunk

CONNECT_SECONDS = 5
# A CPU can take many minutes to load a model and read a long prompt, and says nothing meanwhile.
READ_SECONDS = 900
# Under the 5 seconds after which llama.cpp and vLLM close a connection that is not in use.
KEEP_ALIVE_SECONDS = 4
MAX_REFUSAL_BYTES = 1_000_000
# As httpx allows. A gateway's cookie can pass aiohttp's usual 8 kB.
MAX_HEADER_BYTES = 100_000

_sessions: dict[asyncio.AbstractEventLoop, tuple[aiohttp.ClientSession, asyncio.Task[None]]] = {}


class Refusal(Exception):
    """The server answered with an error in place of a stream."""

    def __init__(self, response: httpx.Response) -> None:
        self.response = response


@dataclass(frozen=True)
class Endpoint:
    url: str
    headers: Mapping[str, str]
    tls: SSLContext
    may_use_proxy: bool

    async def post(
        self, path: str, body: object, read_line: LineReader
    ) -> AsyncGenerator[Chunk, None]:
        """Closing it closes the connection, which stops the model."""
        try:
            async with await self._send(path, json.dumps(body).encode()) as response:
                if response.status >= 300:
                    raise Refusal(await _read_whole(response))
                async with contextlib.aclosing(read_paced(response, read_line)) as chunks:
                    async for chunk in chunks:
                        yield chunk
        except (
            aiohttp.ClientConnectorError,
            aiohttp.ClientHttpProxyError,
            aiohttp.ConnectionTimeoutError,
        ) as error:
            raise httpx.ConnectError(str(error)) from error
        except TimeoutError as error:
            raise httpx.ReadTimeout(str(error)) from error
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError) as error:
            raise httpx.ReadError(str(error)) from error

    async def _send(self, path: str, body: bytes) -> aiohttp.ClientResponse:
        # aiohttp's own clock starts only once the server has taken the whole body.
        async with asyncio.timeout(READ_SECONDS):
            while True:
                connection = SimpleNamespace(was_kept=False)
                try:
                    return await _session().post(
                        f"{self.url.rstrip('/')}/{path}",
                        data=aiohttp.BytesPayload(body, content_type="application/json"),
                        headers=self.headers,
                        allow_redirects=False,
                        ssl=self.tls,
                        proxy=self._proxy(),
                        timeout=aiohttp.ClientTimeout(
                            connect=CONNECT_SECONDS, sock_read=READ_SECONDS
                        ),
                        trace_request_ctx=connection,
                    )
                except aiohttp.ClientConnectionError:
                    # A server may close a kept connection just as it is used again.
                    if not connection.was_kept:
                        raise

    def _proxy(self) -> str | None:
        # aiohttp's own reading of the environment would bring in ~/.netrc too.
        if not self.may_use_proxy or urllib.request.proxy_bypass(urlsplit(self.url).netloc):
            return None
        proxies = urllib.request.getproxies()
        proxy = proxies.get("https") or proxies.get("all")
        return f"http://{proxy}" if proxy and "://" not in proxy else proxy


async def close() -> None:
    """For an event loop that stops without cancelling its tasks."""
    if known := _sessions.get(asyncio.get_running_loop()):
        known[1].cancel()
        await asyncio.wait([known[1]])


def _session() -> aiohttp.ClientSession:
    """Connections belong to an event loop, so each loop has its own."""
    loop = asyncio.get_running_loop()
    if loop not in _sessions:
        tracing = aiohttp.TraceConfig()
        tracing.on_connection_reuseconn.append(_note_kept_connection)
        session = aiohttp.ClientSession(
            # A container that restarts can come back at another address.
            connector=aiohttp.TCPConnector(
                limit=0, keepalive_timeout=KEEP_ALIVE_SECONDS, use_dns_cache=False
            ),
            cookie_jar=aiohttp.DummyCookieJar(),
            max_field_size=MAX_HEADER_BYTES,
            trace_configs=[tracing],
        )
        keeper = loop.create_task(_keep_open(session), context=contextvars.Context())
        _sessions[loop] = session, keeper
    return _sessions[loop][0]


async def _note_kept_connection(_session: object, trace: Any, _details: object) -> None:
    trace.trace_request_ctx.was_kept = True


async def _keep_open(session: aiohttp.ClientSession) -> None:
    """A loop that ends cancels its tasks, and so closes the session."""
    async with session:
        try:
            await asyncio.Event().wait()
        finally:
            del _sessions[asyncio.get_running_loop()]


async def _read_whole(response: aiohttp.ClientResponse) -> httpx.Response:
    try:
        body = await response.content.readexactly(MAX_REFUSAL_BYTES)
    except asyncio.IncompleteReadError as ended:
        body = ended.partial
    # aiohttp has decompressed the body.
    headers = [(k, v) for k, v in response.raw_headers if k.lower() != b"content-encoding"]
    return httpx.Response(response.status, headers=headers, content=body)
