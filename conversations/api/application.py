"""The paths under /v1/. They bypass Django's handler, whose thread for each request and whose
cookies, CSRF checks and compression they have no use for."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from typing import Any

from conversations.api import completion, demands, errors, keys, targets
from conversations.api.connection import Connection, Receive, Send
from conversations.api.delivery import Delivery
from conversations.api.errors import ApiError
from conversations.database import in_database
from conversations.models import ApiKey
from conversations.provisioning import model_list

PREFIX = "/v1/"
# Reading a longer body would hold up other people's streams.
QUICK_BYTES = 16_000

Application = Callable[[Any, Any, Any], Awaitable[None]]


def in_front_of(pages: Application) -> Application:
    async def application(scope: dict[str, Any], receive: Receive, send: Send) -> None:
        if scope["path"].startswith(PREFIX):
            await _serve(Connection(scope, receive, send))
        else:
            await pages(scope, receive, send)

    return application


async def _serve(connection: Connection) -> None:
    try:
        await _route(connection)
    except Exception as failure:
        error = errors.explain(failure)
        if connection.is_streaming:
            await connection.stream(error.body, is_last=True)
        else:
            await connection.answer(error.body, error.status, **error.headers)


async def _route(connection: Connection) -> None:
    if connection.method == "OPTIONS":
        asked = connection.headers.get("access-control-request-headers", "authorization")
        allowed = {"access-control-allow-headers": asked, "access-control-max-age": "7200"}
        return await connection.answer({}, 200, **allowed)
    key = await in_database(keys.admit, connection.headers.get("authorization", ""))
    path = connection.path.removeprefix(PREFIX).rstrip("/")
    for pattern, (method, view) in ROUTES.items():
        if found := re.fullmatch(pattern, path):
            _require(method, connection)
            return await view(key, connection, *found.groups())
    served = "Callboard serves /v1/models and /v1/chat/completions, and no other path."
    raise ApiError(served, code="unknown_url", status=404)


def _require(method: str, connection: Connection) -> None:
    if connection.method != method:
        message = f"This path takes only {method}."
        raise ApiError(message, code="method_not_allowed", status=405, headers={"allow": method})


async def _list_models(key: ApiKey, connection: Connection) -> None:
    await model_list.refresh_if_stale()
    listed = await in_database(targets.listing, key.user)
    await connection.answer({"object": "list", "data": listed})


async def _describe_model(key: ApiKey, connection: Connection, name: str) -> None:
    await model_list.refresh_if_stale()
    await connection.answer(targets.describe(await in_database(targets.find, key.user, name)))


async def _complete(key: ApiKey, connection: Connection) -> None:
    body = await connection.body()
    is_quick = len(body) <= QUICK_BYTES
    asked = demands.read(body) if is_quick else await asyncio.to_thread(demands.read, body)
    del body
    is_retry = connection.headers.get("x-stainless-retry-count", "0") != "0"
    try:
        plan = await in_database(completion.plan, key, asked, is_retry=is_retry)
    except targets.NoSuchModel:  # It may have been pulled since the list was last read.
        await model_list.refresh_if_stale()
        plan = await in_database(completion.plan, key, asked, is_retry=is_retry)
    await Delivery(plan, connection).run()


ROUTES: dict[str, tuple[str, Callable[..., Awaitable[None]]]] = {
    "chat/completions": ("POST", _complete),
    "models": ("GET", _list_models),
    "models/(.+)": ("GET", _describe_model),
}
