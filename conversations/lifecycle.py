"""What a process does for chats when it starts and when it stops."""

import asyncio
import contextlib

from conversations.backends.protocol import BackendError
from conversations.provisioning import jobs, model_list, ollama_process
from conversations.turn import housekeeping, runner
from tools.mcp import pool

_tasks: list[asyncio.Task[None]] = []
_is_draining = False


def is_draining() -> bool:
    """Whether the process is on its way out, and takes no new turns."""
    return _is_draining


async def startup() -> None:
    _tasks.append(asyncio.create_task(_find_models()))
    _tasks.append(asyncio.create_task(pool.startup()))
    _tasks.append(asyncio.create_task(housekeeping.keep_house()))


async def shutdown() -> None:
    for task in _tasks:
        task.cancel()
    await asyncio.gather(*_tasks, return_exceptions=True)
    _tasks.clear()
    await runner.interrupt_all()
    await jobs.interrupt_all()
    await pool.shutdown()
    await ollama_process.stop()


async def _find_models() -> None:
    # The first-run page and the chat both say so when Ollama is missing.
    with contextlib.suppress(BackendError):
        if await ollama_process.ensure_running():
            await model_list.refresh_models()
