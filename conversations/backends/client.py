"""What a kind of model server has to provide. A subclass in this package is a new kind."""

import asyncio
import base64
import contextlib
import functools
import importlib
import pkgutil
import ssl
import weakref
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import httpx
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from conversations import backends
from conversations.backends import streaming
from conversations.backends.protocol import Chunk, ModelRequest, ServerDown, ServerFault
from conversations.models import ChatModel, ModelServer
from tools import secrets
from tools.storable import storable

BROKE_OFF = gettext_lazy("The model's reply broke off before its end.")
TOO_LONG = gettext_lazy("This is more than the model's context can hold.")


@dataclass(frozen=True)
class Listing:
    digests: dict[str, str]
    """By the server's name for each model, something that changes when the model does."""
    dialect: str = ""
    entries: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Description:
    facts: dict[str, Any]
    """ChatModel's fields, as far as the server tells."""
    context_size: int


class ServerClient(ABC):
    kind: ClassVar[str]
    label: ClassVar[str]
    dialects: ClassVar[Mapping[str, str]] = {}
    knows_its_models: ClassVar[bool] = False
    """Its digests identify weights on any server, and its facts need no admin's correction."""

    def __init__(self, server: ModelServer) -> None:
        self.server = server
        self._key = secrets.decrypt(server.encrypted_key) if server.encrypted_key else ""
        self.endpoint = _endpoint(server, self._key)

    @staticmethod
    def base_url(typed: str) -> str:
        return typed

    @abstractmethod
    def stream(self, request: ModelRequest) -> AsyncGenerator[Chunk, None]: ...

    @abstractmethod
    async def vectors(
        self, model: ChatModel, texts: Sequence[str]
    ) -> Sequence[Sequence[float]]: ...

    @abstractmethod
    async def list_models(self) -> Listing: ...

    @abstractmethod
    async def describe(self, name: str, listed: Listing) -> Description: ...

    async def check_key(self) -> None:
        """For a server that lists its models to anyone."""
        return

    async def load(self, model: ChatModel) -> None:
        return

    async def is_loaded(self, model: ChatModel) -> bool:
        return True

    async def ping(self) -> None:
        """Returns at once if the server's process still works, however busy its model is."""
        return

    def http_options(self) -> dict[str, Any]:
        """For the httpx client that makes every request but the streams."""
        return {
            "timeout": httpx.Timeout(streaming.READ_SECONDS, connect=streaming.CONNECT_SECONDS),
            "limits": httpx.Limits(max_connections=None, max_keepalive_connections=8),
            "headers": self.endpoint.headers,
            "follow_redirects": False,
            "verify": self.endpoint.tls,
            "trust_env": self.endpoint.may_use_proxy,
        }

    def quote(self, said: object) -> str:
        """A server's own words, fit to show and to store."""
        return storable(secrets.redact(str(said), [self._key]))[:500]


def _endpoint(server: ModelServer, key: str) -> streaming.Endpoint:
    url = httpx.URL(server.url)
    headers = {"authorization": f"Bearer {key}"} if key else {}
    if url.userinfo:  # Only OLLAMA_HOST can have a password in it.
        both = base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
        headers = {"authorization": f"Basic {both}"}
    is_https = url.scheme == "https"
    return streaming.Endpoint(
        str(url.copy_with(userinfo=b"")),
        headers,
        # Reading the certificates takes 20 ms. Without them, no server is trusted.
        httpx.create_ssl_context() if is_https else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        # A proxy may be the only way out, and under TLS it sees neither key nor chat.
        may_use_proxy=is_https and not server.is_local,
    )


@functools.cache
def kinds() -> dict[str, type[ServerClient]]:
    for module in pkgutil.iter_modules(backends.__path__):
        importlib.import_module(f"{backends.__name__}.{module.name}")
    found = ServerClient.__subclasses__()
    for each in found:
        found += each.__subclasses__()
    return {each.kind: each for each in found}


_clients: weakref.WeakKeyDictionary[asyncio.AbstractEventLoop, dict[object, ServerClient]]
_clients = weakref.WeakKeyDictionary()


def client_of(server: ModelServer) -> ServerClient:
    """The shared client. Connections belong to an event loop, so each loop has its own."""
    known = _clients.setdefault(asyncio.get_running_loop(), {})
    settings = (server.name, server.kind, server.url, server.is_local, server.dialect)
    identity = (*settings, server.model_names, server.encrypted_key)
    if identity not in known:
        known[identity] = kinds()[server.kind](server)
    return known[identity]


def not_answering(server: ModelServer) -> ServerFault:
    return ServerFault(_("%s is not answering.") % server.title)


@contextlib.contextmanager
def connection_errors(server: ModelServer) -> Iterator[None]:
    try:
        yield
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, ConnectionError) as error:
        if server.is_ollama_host:
            raise ServerDown(_("Ollama is not answering. Start it, then retry.")) from error
        raise not_answering(server) from error
    except httpx.TimeoutException as error:
        raise ServerFault(_("%s has sent nothing for 15 minutes.") % server.title) from error
    except httpx.HTTPError as error:
        raise ServerFault(BROKE_OFF) from error
