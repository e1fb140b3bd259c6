"""This process's connections. They live on a thread of their own, started when first needed.

So any event loop and any view can use them, and neither loading the SDK nor reading a huge
reply holds up a chat.
"""

import asyncio
import contextvars
import logging
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from tools import reloads
from tools.definition import Arguments, ToolError
from tools.executor import DID_NOT_RUN
from tools.mcp import servers
from tools.mcp.facts import Facts
from tools.mcp.targets import Target
from tools.models import McpServer

if TYPE_CHECKING:
    from tools.mcp.connection import Connection

Result = TypeVar("Result")

logger = logging.getLogger(__name__)

STAMP = "reloaded:mcp"

_lock = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None
_connections: dict[str, "Connection"] = {}
_closing: set[asyncio.Task[None]] = set()


@dataclass(frozen=True)
class State:
    word: Literal["Connected", "Connecting", "Down", "Refused", "Off"]
    detail: str = ""
    output: str = ""


def state_of(server: McpServer) -> State:
    if reason := server.unused_because:
        return State("Off", f"{reason.replace('its MCP server', 'It')}.")
    if isinstance(target := servers.target_of(server), str):
        return State("Refused", target)
    connection = _connections.get(server.name)
    if connection and connection.is_up:
        return State("Connected")
    if connection and connection.problem:
        return State("Down", connection.problem, connection.output)
    return State("Connecting")


async def startup() -> None:
    await servers.off_the_loop(_load)


def reload(wait_seconds: float | None = 0) -> None:
    """Load here, and then on every other worker."""
    _load(wait_seconds)
    reloads.announce(STAMP)


def _load(wait_seconds: float | None = 0) -> None:
    """Read mcp.json again, bring the connections in line and ask each server for its tools."""
    servers.read_file()
    for mistake in servers.file_mistakes():
        logger.warning("%s", mistake)
    wanted = servers.targets()
    for name, target in wanted.items():
        if isinstance(target, str):
            logger.warning("MCP server %s: %s", name, target)
    if wanted or _loop:
        wait([_submit(_connect_all(wanted))], wait_seconds)


async def call(
    facts: Facts, arguments: Arguments, read_only: bool, progress: Callable[[str], None]
) -> Any:
    # Read for each call, since another process may have changed the server.
    wanted = await servers.off_the_loop(servers.targets, facts.server)
    target = wanted.get(facts.server, "It is switched off or has been removed.")
    if isinstance(target, str):
        raise ToolError(f"The MCP server “{facts.server}” can't be used. {target} {DID_NOT_RUN}")

    async def call_there() -> Any:
        return await _connect(facts.server, target).call(facts, arguments, read_only, progress)

    return await asyncio.wrap_future(_submit(call_there()))


async def shutdown() -> None:
    """Close every connection, and end the processes that they started."""
    global _loop
    servers.forget_file()
    if _loop:
        await asyncio.wrap_future(_submit(_close_all()))
        with _lock:
            loop, _loop = _loop, None
        loop.call_soon_threadsafe(loop.stop)


def _submit(work: Coroutine[Any, Any, Result]) -> Future[Result]:
    global _loop
    with _lock:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            threading.Thread(target=_run, args=[_loop], name="mcp", daemon=True).start()
        # Not in the caller's context, which can be a request's.
        return contextvars.Context().run(asyncio.run_coroutine_threadsafe, work, _loop)


def _run(loop: asyncio.AbstractEventLoop) -> None:
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        runner.get_loop().run_forever()


async def _connect_all(wanted: dict[str, Target | str]) -> None:
    usable = {name: target for name, target in wanted.items() if isinstance(target, Target)}
    for name in _connections.keys() - usable.keys():
        _drop(name)
    await asyncio.gather(*(_connect(name, target).check() for name, target in usable.items()))


def _connect(name: str, target: Target) -> "Connection":
    from tools.mcp.connection import Connection

    if name in _connections and _connections[name].target != target:
        _drop(name)
    if name not in _connections:
        _connections[name] = Connection(name, target)
    return _connections[name]


def _drop(name: str) -> None:
    task = asyncio.create_task(_connections.pop(name).close())
    _closing.add(task)
    task.add_done_callback(_closing.discard)


async def _close_all() -> None:
    for name in list(_connections):
        _drop(name)
    await asyncio.gather(*_closing)
    await asyncio.get_running_loop().shutdown_default_executor()


reloads.loaders[STAMP] = _load
