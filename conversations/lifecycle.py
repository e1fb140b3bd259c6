"""What a process does for chats when it starts and when it stops."""

import asyncio
import contextlib
from collections.abc import Callable

from django.conf import settings

from conversations import draining, jobs
from conversations.backends import streaming, traffic
from conversations.backends.protocol import BackendError
from conversations.database import in_database
from conversations.provisioning import model_list, ollama_process
from conversations.turn import events, housekeeping, hub, runner
from conversations.workers import relay, reloading
from conversations.workers.link import link
from tools.mcp import pool

DRAIN_LOOK_SECONDS = 0.05

_tasks: list[asyncio.Task[None]] = []


async def startup() -> None:
    if settings.REDIS_URL:
        join_workers()
        _tasks.append(asyncio.create_task(reloading.follow()))
    _tasks.append(asyncio.create_task(_find_models()))
    _tasks.append(asyncio.create_task(pool.startup()))
    _tasks.append(asyncio.create_task(housekeeping.keep_house()))


def join_workers() -> None:
    link.start()
    relay.start()
    traffic.share_queues()


async def drain(has_requests: Callable[[], bool]) -> None:
    """Take no more turns, and give those that run, and requests under way, time to end."""
    draining.begin()
    for chat_id in list(hub.watched_chats()):
        hub.publish(chat_id, events.ServerStopping())
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(settings.SHUTDOWN_SECONDS):
            # A turn that is being stored has begun by the time that this comes back.
            await in_database(lambda: None)
            while runner.active or hub.watched_chats() or has_requests():  # noqa: ASYNC110
                await asyncio.sleep(DRAIN_LOOK_SECONDS)


async def shutdown() -> None:
    for task in _tasks:
        task.cancel()
    await asyncio.gather(*_tasks, return_exceptions=True)
    _tasks.clear()
    await runner.interrupt_all()
    if link.state != "off":
        await link.stop()
    await jobs.interrupt_all()
    await pool.shutdown()
    await streaming.close()
    await ollama_process.stop()


async def _find_models() -> None:
    # The first-run page and the chat both say so when Ollama is missing.
    with contextlib.suppress(BackendError):
        if await ollama_process.ensure_running():
            await model_list.refresh_models()
