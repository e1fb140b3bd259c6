"""Daphne, with the start, the end and the flow control that it has no hooks for."""

import asyncio
import contextlib
import errno
import gc
import ipaddress
import signal
import socket
import tempfile
from typing import Any, cast

from chatsite.reactor import loop

# isort: split
from autobahn.exception import Disconnected
from daphne.server import Server
from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.core.management import CommandError
from django.db import connection
from twisted.internet import defer, main, reactor, tcp

from chatsite import data_folder
from chatsite.accounts import first_admin
from chatsite.asgi import application
from chatsite.environment import bracketed
from chatsite.request_bodies import LimitedRequest, reading_spooled_bodies
from conversations import lifecycle

# How long a worker that is stopping still accepts connections, for /healthz to say so.
NOTICE_SECONDS = 2


def serve(host: str, port: int) -> None:
    """Serve until Ctrl-C, or until SIGTERM and the end of the turns that are running."""
    address = resolve(host)
    if not settings.PUBLIC_URL:
        # On loopback, a fixed list keeps out web pages that point their own name at this machine.
        # On a network, there is no knowing what people call it.
        settings.ALLOWED_HOSTS += [bracketed(host) if address.is_loopback else "*"]
    # Large requests pass through temporary files, and /tmp is often memory.
    tempfile.tempdir = str(data_folder.scratch(settings.DATA_DIR / "tmp"))
    server = CallboardServer(address, port, first_admin.link_path())
    SessionStore.clear_expired()
    connection.close()
    # What is loaded by now stays, so collections need not pause a stream to look through it.
    gc.freeze()
    server.run()
    if server.failure:
        raise server.failure


def resolve(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    try:
        return ipaddress.ip_address(host if ":" in host else socket.gethostbyname(host))
    except (OSError, ValueError):
        raise CommandError(f"--host {host!r} is not an address of this machine.") from None


class Valve:
    """Twisted shuts it while a connection's buffer is full."""

    def __init__(self) -> None:
        self.is_open = asyncio.Event()
        self.is_open.set()
        self.pauseProducing = self.is_open.clear
        self.resumeProducing = self.stopProducing = self.is_open.set


class Connection(tcp.Server):
    _has_backlog = False

    def write(self, data: bytes) -> None:
        """Twisted would first wait to hear that the socket has room, which it nearly always has."""
        if self.connected and not (self._has_backlog or self.disconnecting):
            sent = self.writeSomeData(data)
            data = data[sent:] if isinstance(sent, int) else data  # An error shows again later.
        super().write(data)  # type: ignore[no-untyped-call]

    def startWriting(self) -> None:
        self._has_backlog = True
        super().startWriting()  # type: ignore[no-untyped-call]

    def stopWriting(self) -> None:
        self._has_backlog = False
        super().stopWriting()  # type: ignore[no-untyped-call]

    def doRead(self) -> Any:
        """uvloop reports a reset socket only once. If data came first, Twisted would miss it."""
        lost = super().doRead()
        if (
            not lost
            and self.connected
            and self.socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
        ):
            return main.CONNECTION_LOST
        return lost


class CallboardServer(Server):  # type: ignore[misc]
    def __init__(
        self,
        address: ipaddress.IPv4Address | ipaddress.IPv6Address,
        port: int,
        first_admin_path: str | None,
    ) -> None:
        kind = "tcp6" if address.version == 6 else "tcp"
        interface = str(address).replace(":", r"\:")
        super().__init__(
            reading_spooled_bodies(application),
            endpoints=[f"{kind}:port={port}:interface={interface}"],
            websocket_timeout=-1,
            ready_callable=self.begin,
        )
        self.address = address
        self.port = port
        self.first_admin_path = first_admin_path
        self.failure: Exception | None = None
        self.draining: asyncio.Task[None] | None = None

    def create_application(self, protocol: Any, scope: dict[str, Any]) -> Any:
        scope["spooled_body"] = getattr(protocol, "spooled_body", None)
        return super().create_application(protocol, scope)

    def limit_requests(self) -> None:
        """Daphne has no setting for the class of its requests."""
        build = self.http_factory.buildProtocol

        def build_limited(address: Any) -> Any:
            protocol = build(address)
            protocol.requestFactory = LimitedRequest
            return protocol

        self.http_factory.buildProtocol = build_limited

    async def handle_reply(self, protocol: Any, message: dict[str, Any]) -> None:
        """Make a streamed response wait for its reader. Daphne would hold all of it in memory."""
        channel = getattr(protocol, "channel", None) if message.get("more_body") else None
        if channel is None:
            # A socket refuses frames a moment before the application hears that it has closed.
            with contextlib.suppress(Disconnected):
                await super().handle_reply(protocol, message)
            return
        channel.registerProducer(valve := Valve(), True)
        try:
            await super().handle_reply(protocol, message)
            await valve.is_open.wait()
        finally:
            channel.unregisterProducer()

    def listen_success(self, port: Any) -> None:
        # Accepted sockets inherit this. Without it, a small frame can wait 40 ms for an ACK.
        port.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port.transport = Connection
        self.port, self.listener = port.getHost().port, port

    def listen_error(self, failure: Any) -> None:
        error = getattr(failure.value, "socketError", failure.value)
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            message = f"Port {self.port} is in use. Choose another with --port."
        else:
            message = f"Cannot listen on {bracketed(str(self.address))}:{self.port}: {error}"
        self.failure = CommandError(message)
        self.stop()

    def begin(self) -> None:
        self.limit_requests()
        self.starting = loop.create_task(self.start_up())
        cast(Any, reactor).addSystemEventTrigger(
            "before",
            "shutdown",
            lambda: defer.Deferred.fromFuture(loop.create_task(self.shut_down())),
        )

    async def start_up(self) -> None:
        # Not earlier, since Twisted sets its own handler as it starts.
        signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(self.terminate))
        try:
            await lifecycle.startup()
        except Exception as error:
            self.failure = error
            self.stop()
        else:
            print(self.greeting(), flush=True)

    def terminate(self) -> None:
        if self.draining is None:
            self.draining = loop.create_task(self.drain())

    async def drain(self) -> None:
        if settings.REDIS_URL:
            # Refused a connection, a proxy tries another worker, whatever the request.
            loop.call_later(NOTICE_SECONDS, self.listener.stopListening)
        await lifecycle.drain(self.has_requests)
        self.stop()

    def has_requests(self) -> bool:
        return any(
            isinstance(protocol, LimitedRequest) and not details["application_instance"].done()
            for protocol, details in self.connections.items()
            if "application_instance" in details
        )

    async def shut_down(self) -> None:
        if self.draining:
            self.draining.cancel()
        self.starting.cancel()
        await asyncio.wait([self.starting])
        try:
            await lifecycle.shutdown()
        except Exception as error:
            # Daphne discards whatever Twisted logs.
            self.failure = self.failure or error

    def greeting(self) -> str:
        host = "localhost" if self.address.is_unspecified else bracketed(str(self.address))
        local_url = f"http://{host}:{self.port}"
        lines = [f"Callboard is running at {local_url}/ (Ctrl-C stops it)."]
        if settings.PUBLIC_URL:
            lines.append(f"People reach it at {settings.PUBLIC_URL}/.")
        elif self.address.is_unspecified:
            lines.append(f"Other machines reach it at http://{socket.gethostname()}:{self.port}/.")
        lines.append(f"Its data is in {settings.DATA_DIR}.")
        if self.first_admin_path:
            link = f"{settings.PUBLIC_URL or local_url}{self.first_admin_path}"
            lines.append(f"\nOpen this one-time link to create the first admin:\n\n    {link}\n")
        return "\n".join(lines)
