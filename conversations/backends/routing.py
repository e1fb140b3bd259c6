"""Getting a request to one of its model's servers: the choice, the queue, failover and retries."""

import asyncio
import contextlib
import itertools
import math
from collections.abc import AsyncGenerator, Sequence
from dataclasses import replace
from uuid import UUID, uuid4

from django.utils.translation import gettext as _

from conversations import draining
from conversations.backends import traffic
from conversations.backends.client import client_of
from conversations.backends.hanging import watched_stream
from conversations.backends.protocol import (
    BackendError,
    Chunk,
    ContextOverflow,
    ModelRequest,
    ServerBusy,
    ServerDown,
    ServerFault,
    Text,
    Token,
    ToolsUnsupported,
)
from conversations.backends.think_tags import ThinkTags
from conversations.database import in_database
from conversations.models import ChatModel, ModelServer

PAUSES = (0.5, 1.0, 2.0)
"""Seconds before each retry, where the server does not say."""
LONGEST_PAUSE = 60

_added: dict[int, tuple[str, list[ModelServer]]] = {}
"""By model, the revision at which its servers were read."""


def backend_for(model: ChatModel, chat_id: UUID | None) -> "Route":
    # A turn with no chat is taken on here. One with a chat is stored by now.
    if chat_id is None and draining.is_draining():
        raise ServerBusy(str(draining.REFUSAL), seconds=1)
    return Route(model, chat_id or uuid4())


async def servers_of(model: ChatModel) -> list[ModelServer]:
    added: list[ModelServer] = []
    if model.servers_revision:
        revision, added = _added.get(model.pk, ("", []))
        if revision != model.servers_revision:
            added = await in_database(lambda: list(model.servers.filter(enabled=True)))
            _added[model.pk] = model.servers_revision, added
    if added and not model.on_ollama_host:
        return added
    if model.served_name != model.name:
        raise BackendError(
            _("No server has %(model)s now. Pick another model.") % {"model": model.name}
        )
    return [ModelServer.at_ollama_host(), *added]


class Route:
    """The Backend of one chat."""

    def __init__(self, model: ChatModel, chat_id: UUID) -> None:
        self.model, self.chat_id = model, chat_id
        self._asked: ModelServer | None = None
        self._has_had_slot = False

    async def stream(self, request: ModelRequest) -> AsyncGenerator[Chunk, None]:
        servers, waiter = await self._servers(request.model), request.waiter
        for attempt in itertools.count():
            untried, errors = list(servers), []
            while untried:
                server = self._asked = self._choose(untried, among_several=len(servers) > 1)
                untried.remove(server)
                if self._has_had_slot:
                    waiter = replace(waiter, is_new=False)
                state, tags, has_begun = traffic.at[server.address], ThinkTags(), False
                try:
                    async with (
                        state.queue.slot(waiter, server.concurrency),
                        contextlib.aclosing(_stream(server, request, untried)) as chunks,
                    ):
                        self._has_had_slot = True
                        # It may have failed under the requests that were ahead of this one.
                        if not state.is_healthy and _any_healthy(untried):
                            untried.append(server)
                            continue
                        async for chunk in chunks:
                            if not has_begun:
                                has_begun, state.rests_until = True, 0
                            if tags.state == "text" or isinstance(chunk, Token):
                                yield chunk
                            elif isinstance(chunk, Text):
                                for piece in tags.feed(chunk.text):
                                    yield piece
                            else:
                                for each in (*tags.flush(), chunk):
                                    yield each
                    return
                except BackendError as error:
                    if isinstance(error, ServerFault):
                        state.rest()
                    if has_begun or isinstance(error, ContextOverflow | ToolsUnsupported):
                        raise
                    errors.append(error)
            pause = _pause(errors, attempt)
            waiter.on_pause(pause)
            await asyncio.sleep(pause)

    async def is_loaded(self, model: ChatModel) -> bool:
        return self._asked is None or await client_of(self._asked).is_loaded(model)

    async def load(self) -> None:
        servers = await self._servers(self.model)
        server = self._choose(servers, among_several=len(servers) > 1)
        # Loading can evict the model of a reply that another worker is writing.
        if not traffic.at[server.address].queue:
            await client_of(server).load(self.model)

    async def vectors(self, model: ChatModel, texts: Sequence[str]) -> Sequence[Sequence[float]]:
        servers = await servers_of(model)
        *others, last = sorted(servers, key=lambda each: not traffic.at[each.address].is_healthy)
        for server in others:
            try:
                return await client_of(server).vectors(model, texts)
            except ServerFault:
                traffic.at[server.address].rest()
        return await client_of(last).vectors(model, texts)

    async def _servers(self, model: ChatModel) -> list[ModelServer]:
        if len(servers := await servers_of(model)) > 1:
            await traffic.recall_home(self.chat_id)
        return servers

    def _choose(self, servers: Sequence[ModelServer], *, among_several: bool) -> ModelServer:
        server = traffic.choose(servers, self.chat_id)
        if among_several:
            traffic.share_home(self.chat_id)
        return server


def _stream(
    server: ModelServer, request: ModelRequest, others: Sequence[ModelServer]
) -> AsyncGenerator[Chunk, None]:
    # With nowhere else to go, it is better to wait for a machine that is merely swamped.
    client = client_of(server)
    return watched_stream(client, request) if _any_healthy(others) else client.stream(request)


def _any_healthy(servers: Sequence[ModelServer]) -> bool:
    return any(traffic.at[server.address].is_healthy for server in servers)


def _pause(errors: Sequence[BackendError], attempt: int) -> float:
    """How long to wait, now that every server has failed. Raises if waiting would not help."""
    busy = [error for error in errors if isinstance(error, ServerBusy)]
    if not busy or attempt == len(PAUSES):
        # First what a server made of the request, then an Ollama that could be started.
        raise min(errors, key=lambda e: (isinstance(e, ServerFault), not isinstance(e, ServerDown)))
    pause = min(PAUSES[attempt] if each.seconds is None else each.seconds for each in busy)
    if pause > LONGEST_PAUSE:
        advice = _("Retry in %(minutes)d minutes.") % {"minutes": math.ceil(pause / 60)}
        raise ServerBusy(f"{busy[0]} {advice}", pause)
    return pause
