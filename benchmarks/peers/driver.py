"""The interface between the measurements and one chat server."""

import contextlib
import sys
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Protocol

import aiohttp
from playwright.async_api import BrowserContext
from websockets.asyncio.client import ClientConnection, connect

from benchmarks.peers.script import Script
from benchmarks.peers.server import Server

ROOT = Path(__file__).resolve().parents[2]


class ChatFailed(Exception):
    """The server refused a request, reported an error or closed the socket."""


class CountingSocket(ClientConnection):
    """A WebSocket that counts what it receives, before and after decompression."""

    wire_bytes = 0
    payload_bytes = 0

    def data_received(self, data: bytes) -> None:
        self.wire_bytes += len(data)
        super().data_received(data)

    async def receive_text(self) -> str:
        frame = await self.recv(decode=False)
        self.payload_bytes += len(frame)
        return frame.decode()


@contextlib.asynccontextmanager
async def open_socket(url: str, headers: dict[str, str]) -> AsyncIterator[CountingSocket]:
    """Connect as a browser does: compression offered, no pings from the client."""
    async with connect(
        url.replace("http", "ws", 1),
        additional_headers=headers,
        create_connection=CountingSocket,
        proxy=None,
        ping_interval=None,
        max_size=None,
        max_queue=None,
        close_timeout=2,
    ) as socket:
        assert isinstance(socket, CountingSocket)
        yield socket


@contextlib.asynccontextmanager
async def on_scripted_model(data: Path) -> AsyncIterator[tuple[str, aiohttp.ClientSession]]:
    """What every driver needs: the running model's URL, and an HTTP client."""
    model = Server(data / "model")
    command = [sys.executable, "-m", "benchmarks.peers.scripted_ollama", str(model.port)]
    async with (
        model.running(command, {"PYTHONPATH": str(ROOT)}, "/api/version"),
        aiohttp.ClientSession(
            # A pooled connection that the server has just dropped would count as a failed chat.
            connector=aiohttp.TCPConnector(limit=0, force_close=True),
            cookie_jar=aiohttp.DummyCookieJar(),
            raise_for_status=True,
        ) as http,
    ):
        yield model.url, http


class Traffic(Protocol):
    wire_bytes: int
    payload_bytes: int


class Chat(Protocol):
    """One signed-in user's empty chat, with its socket open."""

    @property
    def socket(self) -> Traffic: ...

    def send(self, prompt: str) -> AsyncIterator[str]:
        """Yield the reply's text as it arrives, until the turn ends or ChatFailed."""


class Driver(ABC):
    name: str
    """Heads the table's column, and names the virtual environment in the work folder."""
    chat_lengths: tuple[int, ...] = (1000,)
    composer: str
    """CSS selector of the message box, in which Enter sends."""

    def __init__(self, work: Path, data: Path, model_url: str, http: aiohttp.ClientSession) -> None:
        self.venv = work / self.name
        self.server = Server(data / self.name)
        self.model_url = model_url
        self.http = http

    @abstractmethod
    def running(self) -> AbstractAsyncContextManager[None]:
        """Start the server, and stop it on exit. Its data lasts from one start to the next."""

    @abstractmethod
    async def prepare(self, users: int) -> None:
        """Sign in that many users, each allowed the tool `sleep(seconds, label) -> label`."""

    @abstractmethod
    def chat(self, user: int) -> AbstractAsyncContextManager[Chat]:
        """Open a new chat as the web client would."""

    @abstractmethod
    async def sign_in_browser(self, context: BrowserContext) -> None:
        """Make the context's pages belong to user 0, without loading one."""

    async def store_chat(self, messages: list[str]) -> str | None:
        """Store alternating user and model messages; give the page's URL, or None if unable."""
        return None

    def failed_to_store(self, script: Script) -> bool:
        """Whether the turn is missing from storage, or differs there. Peers are not checked."""
        return False
