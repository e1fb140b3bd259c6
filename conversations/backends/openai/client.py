"""The requests to an OpenAI-compatible server, and what its errors mean."""

import contextlib
import hashlib
import re
from collections import defaultdict
from collections.abc import AsyncGenerator, Iterator, Sequence
from typing import Any
from urllib.parse import urlsplit

import httpx
from django.utils.translation import gettext as _

from conversations.backends.client import (
    TOO_LONG,
    Description,
    Listing,
    ServerClient,
    connection_errors,
)
from conversations.backends.openai import listing
from conversations.backends.openai.body import Body, body_of
from conversations.backends.openai.dialects import DIALECTS, OTHER, Dialect, recognise
from conversations.backends.openai.events import EventReader, StreamError
from conversations.backends.protocol import (
    BackendError,
    Chunk,
    ContextOverflow,
    GarbledCall,
    ModelRequest,
    ToolsUnsupported,
)
from conversations.backends.statuses import KEY_REFUSED, explain_status, reported
from conversations.backends.streaming import Refusal
from conversations.models import ChatModel, ModelServer

# The servers share no error codes, so their own words have to do.
OVERFLOW = re.compile(r"context.(length|size|window)|maximum model length|prompt is too long", re.I)
NO_TOOLS = re.compile(r"not support tools|enable-auto-tool-choice|requires --jinja", re.I)
GARBLED = re.compile(r"(failed to|error) pars|tool_use_failed", re.I)
LASTING = re.compile(r"insufficient_quota|image input is not supported")


class OpenAiCompatible(ServerClient):
    kind = "openai"
    label = "OpenAI-compatible"
    dialects = {name: dialect.label for name, dialect in DIALECTS.items()}

    def __init__(self, server: ModelServer) -> None:
        super().__init__(server)
        self._http = httpx.AsyncClient(base_url=self.endpoint.url, **self.http_options())
        self._refused: defaultdict[str, set[str]] = defaultdict(set)
        """By model, the extras that the server has turned down."""

    @staticmethod
    def base_url(typed: str) -> str:
        url = typed.removesuffix("/chat/completions").removesuffix("/models")
        return url if urlsplit(url).path else f"{url}/v1"

    async def stream(self, request: ModelRequest) -> AsyncGenerator[Chunk, None]:
        refused = set(self._refused[request.model.name])
        with self._plain_errors():
            while True:
                body = body_of(request, self._dialect(), refused)
                reader = EventReader(request.tools, body.strict_tools)
                chunks = self.endpoint.post("chat/completions", body.json, reader.read)
                try:
                    async with contextlib.aclosing(chunks):
                        async for chunk in chunks:
                            self._remember(request.model, refused)
                            yield chunk
                    break
                except Refusal as refusal:
                    reply = refusal.response
                    if not (unwanted := _unwanted(body, reply)):
                        raise self._refusal(reply) from None
                    refused |= unwanted
                except StreamError as error:
                    details = _unwrapped(error.args[0])
                    code = details.get("code")
                    # Half a call counts as a first token, after which nothing is retried.
                    status = code if isinstance(code, int) and not reader.calls.drafts else 400
                    raise self._explain(status, details, httpx.Headers()) from None
            self._remember(request.model, refused)
            last = reader.finish()
        for chunk in last:
            yield chunk

    async def vectors(self, model: ChatModel, texts: Sequence[str]) -> Sequence[Sequence[float]]:
        with self._plain_errors():
            asked = {"model": model.served_name, "input": list(texts)}
            data = self._json(await self._http.post("embeddings", json=asked))["data"]
            by_index = {each.get("index", n): each["embedding"] for n, each in enumerate(data)}
            return [by_index[index] for index in range(len(texts))]

    async def list_models(self) -> Listing:
        entries: dict[str, dict[str, Any]]
        if named := [line.strip() for line in self.server.model_names.splitlines() if line.strip()]:
            entries = {name: {} for name in named}
        else:
            with self._plain_errors():
                entries = listing.entries_of(self._json(await self._http.get("models")))
        digests = {
            name: hashlib.sha256(f"{self.server.url} {name!a}".encode()).hexdigest()
            for name in entries
        }
        return Listing(digests, recognise(list(entries.values())), entries)

    async def describe(self, name: str, listed: Listing) -> Description:
        return listing.describe(name, listed.entries[name], self._dialect(listed.dialect))

    async def check_key(self) -> None:
        # With no model and no messages, this is refused either way and costs nothing.
        with self._plain_errors():
            reply = await self._http.post("chat/completions", json={})
            if reply.status_code in KEY_REFUSED:
                self._json(reply)

    def _dialect(self, recognised: str = "") -> Dialect:
        return DIALECTS.get(self.server.dialect or recognised, OTHER)

    def _remember(self, model: ChatModel, refused: set[str]) -> None:
        """Only an answer shows that the extras were at fault: an error may just quote the request.

        Strictness is refused for one tool's schema, and not for all.
        """
        self._refused[model.name] |= refused - {"strict"}

    def _json(self, reply: httpx.Response) -> Any:
        if not reply.is_success:
            raise self._refusal(reply)
        return reply.json()

    def _refusal(self, reply: httpx.Response) -> BackendError:
        return self._explain(reply.status_code, _details(reply), reply.headers)

    @contextlib.contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            with connection_errors(self.server):
                yield
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
            raise BackendError(
                _(
                    "%s did not answer in OpenAI's format. An admin can check its URL, which "
                    "usually ends in /v1."
                )
                % self.server.title
            ) from error

    def _explain(
        self, status: int, details: dict[str, Any], headers: httpx.Headers
    ) -> BackendError:
        said = self.quote(details.get("message") or details.get("detail") or details)
        clues = f"{said} {details.get('code')} {details.get('type')}"
        if status not in (*KEY_REFUSED, 429):
            if OVERFLOW.search(clues):
                return ContextOverflow(TOO_LONG)
            if NO_TOOLS.search(clues):
                return ToolsUnsupported(_("%s does not support tools here.") % self.server.title)
            if GARBLED.search(clues):
                return GarbledCall(reported(self.server, said))
        return explain_status(self.server, 400 if LASTING.search(clues) else status, said, headers)


def _details(reply: httpx.Response) -> dict[str, Any]:
    try:
        return _unwrapped(reply.json())
    except ValueError:  # A proxy's own page.
        return {"message": f"{reply.status_code} {reply.reason_phrase}"}


def _unwrapped(body: Any) -> dict[str, Any]:
    error = body.get("error") or body if isinstance(body, dict) else body
    return error if isinstance(error, dict) else {"message": error}


def _unwanted(body: Body, reply: httpx.Response) -> set[str]:
    """Those of Callboard's own parameters that a refusal names."""
    if reply.status_code not in (400, 403, 422):
        return set()
    said = str(_details(reply)).replace("invalid_function_parameters", "strict")
    named = body.extras.intersection(re.findall(r"\w+", said))
    return named | {"top_logprobs"} if "logprobs" in named else named
