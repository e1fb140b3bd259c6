"""The one door for tools' outbound HTTP, with limits on time and size.

`get` and `send` go to any host, so they are for addresses that an admin configured.
`get_public` is for an address that a model chose.
"""

import asyncio
import contextlib
import socket
import ssl
import zlib
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import httpx
import ssrfguard
import ssrfguard.httpx

from tools.definition import ToolError

LOOPBACK = {"localhost", "127.0.0.1", "::1"}
HEADERS = {"User-Agent": "Callboard", "Accept-Encoding": "gzip"}
MAX_BYTES = 2_000_000
MAX_REDIRECTS = 5
PUBLIC_ONLY = ssrfguard.Policy()


class NotSent(ToolError):
    """The request never left, so it had no effect."""


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes
    media_type: str = field(default="", compare=False)
    charset: str = field(default="", compare=False)
    redirect: str = field(default="", compare=False)

    @property
    def text(self) -> str:
        from w3lib.encoding import html_to_unicode

        # With no charset, it would go by any `<meta>` tag that the text quotes.
        return html_to_unicode(f"text/plain; charset={self.charset or 'utf-8'}", self.body)[1]


async def get(
    url: str, *, service: str, query: Mapping[str, str] | None = None, **limits: Any
) -> Reply:
    """Fetch a reply of any status but a redirect. `query` is added to the URL's own."""
    reply = await send("GET", url, service=service, query=query, **limits)
    if reply.redirect:
        raise ToolError(f"{service} has moved. An admin needs to update its address.")
    return reply


async def send(
    method: str,
    url: str,
    *,
    service: str,
    query: Mapping[str, str] | None = None,
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
    seconds: float | None = 10,
    max_bytes: int = MAX_BYTES,
) -> Reply:
    """One exchange, with no redirect followed, or ToolError.

    Args:
        service: What failures call the other side. They never quote the URL, which may hold a key.
        seconds: For the whole exchange.
        max_bytes: For the body, both as sent and as decompressed.
    """
    async with _plain_failures(service, seconds):
        address = httpx.URL(url).copy_merge_params(query) if query else httpx.URL(url)
        if address.scheme not in ("http", "https") or not address.host:
            raise httpx.InvalidURL("not an HTTP address")
        # A proxy would take "localhost" to mean itself.
        options = await _client_options(trust_env=address.host not in LOOPBACK)
        # A client each time, so that no cookie passes from one user's call to another's.
        async with httpx.AsyncClient(**options) as client:
            request = client.build_request(method, address, headers=headers, content=body)
            return await _exchange(client, request, service, max_bytes)


async def get_public(url: str, *, seconds: float = 20, max_bytes: int = MAX_BYTES) -> Reply:
    """Follow redirects, checking each address as its connection is made."""
    service = "The site"
    async with _plain_failures(service, seconds):
        options = await _client_options(trust_env=False)
        try:
            async with ssrfguard.httpx.AsyncClient(policy=PUBLIC_ONLY, **options) as client:
                for _ in range(MAX_REDIRECTS + 1):
                    request = client.build_request("GET", url)
                    reply = await _exchange(client, request, service, max_bytes)
                    if not reply.redirect:
                        return reply
                    url = str(request.url.join(reply.redirect))
        except (ssrfguard.SSRFGuardError, httpx.InvalidURL):
            # Without the details, which would map the private network for whoever asked.
            raise NotSent("Only public http and https addresses can be fetched.") from None
    raise ToolError(f"{service} redirects more than {MAX_REDIRECTS} times.")


@contextlib.asynccontextmanager
async def _plain_failures(service: str, seconds: float | None) -> AsyncIterator[None]:
    kind = ToolError
    try:
        async with asyncio.timeout(seconds):
            yield
        return
    except httpx.InvalidURL:
        kind, problem = NotSent, "has no valid http or https address. An admin needs to correct it"
    except TimeoutError:
        problem = f"did not answer within {seconds:g} seconds"
    except (httpx.ConnectError, httpx.ProxyError, socket.gaierror) as error:
        kind, problem = NotSent, "could not be reached"
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            problem = "has a certificate that is not trusted"
    except (httpx.HTTPError, zlib.error):
        problem = "sent a broken reply"
    raise kind(f"{service} {problem}.")


async def _client_options(*, trust_env: bool) -> dict[str, Any]:
    verify = await asyncio.to_thread(_certificates)
    return {"verify": verify, "timeout": None, "headers": HEADERS, "trust_env": trust_env}


async def _exchange(
    client: httpx.AsyncClient, request: httpx.Request, service: str, max_bytes: int
) -> Reply:
    async with contextlib.aclosing(await client.send(request, stream=True)) as response:
        if response.has_redirect_location:
            return Reply(response.status_code, b"", redirect=response.headers["Location"])
        media_type = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
        body = await _read(response, service, max_bytes)
        return Reply(response.status_code, body, media_type, response.charset_encoding or "")


async def _read(response: httpx.Response, service: str, max_bytes: int) -> bytes:
    too_big = ToolError(f"{service} sent more than {max_bytes:,} bytes.")
    body = bytearray()
    # Raw, because httpx would decompress without a limit.
    async for data in response.aiter_raw():
        body += data
        if len(body) > max_bytes:
            raise too_big
    if not body or response.headers.get("Content-Encoding", "identity") == "identity":
        return bytes(body)
    unpacker = zlib.decompressobj(zlib.MAX_WBITS | 32)
    unpacked = unpacker.decompress(body, max_bytes + 1)
    if len(unpacked) > max_bytes:
        raise too_big
    if not unpacker.eof:
        raise zlib.error("cut short")
    return unpacked


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()
