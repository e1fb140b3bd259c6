"""Asking the servers for their models, and finding a model by its name."""

import asyncio
import contextlib
import contextvars
import logging
import time
from collections.abc import AsyncIterator, Awaitable
from dataclasses import dataclass

from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from conversations.backends.client import client_of
from conversations.backends.protocol import BackendError
from conversations.database import in_database
from conversations.models import ChatModel, ModelServer
from conversations.provisioning import model_rows
from tools.statements import prepared

logger = logging.getLogger(__name__)

FRESH_SECONDS = 5
ADDED_FRESH_SECONDS = 60
PAGE_WAIT_SECONDS = 1
ANSWER_SECONDS = 20


@dataclass(frozen=True)
class _Refresh:
    host: str
    started: float
    task: asyncio.Task[None]


_latest: _Refresh | None = None
_latest_of_added: dict[int, _Refresh] = {}


def full_name(name: str) -> str:
    """The name as Ollama lists it. A colon before the last slash belongs to a host's port."""
    return name if ":" in name.rpartition("/")[2] else f"{name}:latest"


def find_model(user: User, name: str | None) -> ChatModel | None:
    """The model of that name among those offered to the user, or with no name their default."""
    if found := _first_offered(user.pk, user.is_superuser, name or None):
        return found[0]
    offered = ChatModel.objects.visible_to(user)
    return offered.filter(name__iexact=full_name(name)).first() if name else None


@prepared
def _first_offered(user_id: int, is_superuser: bool, name: str | None) -> QuerySet[ChatModel]:
    offered = ChatModel.objects.visible_to(User(pk=user_id, is_superuser=is_superuser))
    return (offered if name is None else offered.filter(name=name))[:1]


async def refresh_models() -> None:
    """Bring the rows of the Ollama at OLLAMA_HOST up to date, or raise BackendError."""
    await refresh_server(ModelServer.at_ollama_host())


async def refresh_server(server: ModelServer) -> None:
    async with _in_time(server):
        listing = await client_of(server).list_models()
    plan = await in_database(model_rows.plan, server, listing)
    described = {}
    for name in plan.to_describe:
        try:
            async with _in_time(server):
                described[name] = await client_of(server).describe(name, listing)
        except BackendError as error:
            logger.warning("%s could not describe %s: %s", server.title, name, error)
    # Nearly every refresh finds nothing to do, and then takes no write lock.
    if described or plan.has_changes:
        await in_database(model_rows.store, server, listing, described)


async def check_connection(server: ModelServer) -> None:
    """Raises BackendError unless the server takes the key and lists its models."""
    await refresh_server(server)
    async with _in_time(server):
        await client_of(server).check_key()


@contextlib.asynccontextmanager
async def _in_time(server: ModelServer) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(ANSWER_SECONDS):
            yield
    except (TimeoutError, ValueError, TypeError) as error:
        address = "OLLAMA_HOST" if server.is_ollama_host else _("its URL and kind")
        raise BackendError(
            _("%(server)s did not list its models. Check %(address)s.")
            % {"server": server.title, "address": address}
        ) from error


async def refresh_if_stale() -> None:
    """For page views: never raises, and leaves a slow refresh to finish by itself."""
    global _latest
    now = time.monotonic()
    if (
        _latest is None
        or _latest.host != settings.OLLAMA_HOST
        or (_latest.task.done() and now - _latest.started > FRESH_SECONDS)
    ):
        task = asyncio.create_task(_quietly(_refresh_all()), context=contextvars.Context())
        _latest = _Refresh(settings.OLLAMA_HOST, now, task)
    patience = _latest.started + PAGE_WAIT_SECONDS - now
    if patience > 0 and _latest.task.get_loop() is asyncio.get_running_loop():
        await asyncio.wait([_latest.task], timeout=patience)


async def _refresh_all() -> None:
    """No page waits for an added server, which may be far away or switched off."""
    now = time.monotonic()
    for server in await in_database(lambda: list(ModelServer.objects.filter(enabled=True))):
        latest = _latest_of_added.get(server.pk)
        if latest is None or (latest.task.done() and now - latest.started > ADDED_FRESH_SECONDS):
            task = asyncio.create_task(_quietly(refresh_server(server)))
            _latest_of_added[server.pk] = _Refresh(server.url, now, task)
    await refresh_models()


async def _quietly(refresh: Awaitable[None]) -> None:
    try:
        await refresh
    except BackendError as error:
        logger.debug("The list of models was not refreshed: %s", error)
    except Exception:
        logger.exception("The list of models could not be refreshed")
