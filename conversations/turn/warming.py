"""Loading a model while its user types."""

import asyncio
import contextlib
import contextvars
from uuid import UUID

from django.contrib.auth.models import User

from conversations.backends.protocol import BackendError
from conversations.backends.routing import backend_for
from conversations.database import in_database
from conversations.provisioning.model_list import find_model
from conversations.turn import runner

_task: asyncio.Task[None] | None = None


def start(user: User, chat_id: UUID, model_name: str | None) -> None:
    global _task
    if not runner.active and (_task is None or _task.done()):
        _task = asyncio.create_task(_load(user, chat_id, model_name), context=contextvars.Context())


async def _load(user: User, chat_id: UUID, model_name: str | None) -> None:
    model = await in_database(find_model, user, model_name)
    # Loading can evict another model, which must not happen under someone's reply.
    if model and not runner.active:
        with contextlib.suppress(BackendError):  # The turn reports it, if it lasts.
            await backend_for(model, chat_id).load()
