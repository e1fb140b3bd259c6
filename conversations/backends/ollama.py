"""Ollama's own API."""

import base64
import contextlib
import json
import math
from collections.abc import AsyncGenerator, Iterator, Sequence
from typing import Any, cast

import httpx
import ollama
from django.utils.translation import gettext as _

from conversations.backends.client import (
    BROKE_OFF,
    TOO_LONG,
    Description,
    Listing,
    ServerClient,
    client_of,
    connection_errors,
)
from conversations.backends.protocol import (
    BackendError,
    Chunk,
    ContextOverflow,
    End,
    GarbledCall,
    ModelRequest,
    PromptMessage,
    Text,
    Thinking,
    Token,
    ToolsUnsupported,
    as_function,
)
from conversations.backends.statuses import explain_status, reported
from conversations.backends.streaming import Refusal
from conversations.models import ChatModel, ModelServer
from tools.definition import CallRequest
from tools.storable import storable

USUAL_CONTEXT = 8192


class Ollama(ollama.AsyncClient, ServerClient):
    """The official client, with a chat call of its own.

    The client's `chat` drops nested schemas, can't send `truncate`, and splits lines at U+0085.
    """

    kind = "ollama"
    label = "Ollama"
    knows_its_models = True

    def __init__(self, server: ModelServer) -> None:
        ServerClient.__init__(self, server)
        super().__init__(self.endpoint.url, **self.http_options())
        if not self.endpoint.headers:
            # The client would send OLLAMA_API_KEY, a key to Ollama's cloud, to any host.
            self._client.headers.pop("authorization", None)

    @staticmethod
    def base_url(typed: str) -> str:
        return typed.removesuffix("/v1").removesuffix("/api")

    async def stream(self, request: ModelRequest) -> AsyncGenerator[Chunk, None]:
        end, name = None, request.model.served_name
        chunks = self.endpoint.post("api/chat", _body(request), _chunks)
        with self.plain_errors(name):
            async with contextlib.aclosing(chunks):
                async for chunk in chunks:
                    if isinstance(chunk, End):
                        end = chunk  # Held, so that the connection is free by then.
                    else:
                        yield chunk
        if end is None:
            raise BackendError(BROKE_OFF)
        yield end

    async def vectors(self, model: ChatModel, texts: Sequence[str]) -> Sequence[Sequence[float]]:
        with self.plain_errors(model.served_name):
            keep_alive = f"{model.keep_alive_minutes}m"
            return (await self.embed(model.served_name, texts, keep_alive=keep_alive)).embeddings

    async def load(self, model: ChatModel) -> None:
        async for _chunk in self.stream(ModelRequest(model, [])):
            pass

    async def is_loaded(self, model: ChatModel) -> bool:
        with self.plain_errors(model.served_name):
            return any(each.model == model.served_name for each in (await self.ps()).models)

    async def ping(self) -> None:
        with connection_errors(self.server):
            await self._client.get("/api/version")

    async def list_models(self) -> Listing:
        with self.plain_errors(None):
            listed = (await self.list()).models
        return Listing({entry.model: entry.digest or "" for entry in listed if entry.model})

    async def describe(self, name: str, listed: Listing) -> Description:
        with self.plain_errors(name):
            shown = await self.show(name)
        if (capabilities := shown.capabilities) is None:
            raise BackendError(
                _("This Ollama is too old to say what its models can do. Upgrade it.")
            )
        info = shown.modelinfo or {}
        own_context = int(info.get(f"{info.get('general.architecture')}.context_length") or 0)
        facts = {
            "parameter_count": int(info.get("general.parameter_count") or 0),
            "can_chat": "completion" in capabilities and "embedding" not in capabilities,
            "can_embed": "embedding" in capabilities,
            "supports_tools": "tools" in capabilities,
            "supports_thinking": "thinking" in capabilities,
            "supports_vision": "vision" in capabilities,
        }
        return Description(facts, min(USUAL_CONTEXT, own_context or USUAL_CONTEXT))

    @contextlib.contextmanager
    def plain_errors(self, model_name: str | None) -> Iterator[None]:
        """Turn the client's failures into errors that tell a user what to do."""
        try:
            with connection_errors(self.server):
                yield
        except json.JSONDecodeError as error:
            address = (
                "OLLAMA_HOST" if self.server.is_ollama_host else _("the URL of %s") % self.server
            )
            raise BackendError(
                _("The model server's reply is not Ollama's. Check %s.") % address
            ) from error
        except ollama.ResponseError as error:
            raise self._explain(error, model_name, httpx.Headers()) from error
        except Refusal as refusal:
            said = ollama.ResponseError(refusal.response.text, refusal.response.status_code)
            raise self._explain(said, model_name, refusal.response.headers) from None

    def _explain(
        self, error: ollama.ResponseError, model_name: str | None, headers: httpx.Headers
    ) -> BackendError:
        said = self.quote(error.error)
        if error.status_code == 404 and model_name:
            return BackendError(
                _("The model %s is not installed. An admin can add it, or pick another.")
                % model_name
            )
        if error.status_code == 400 and "does not support tools" in said:
            return ToolsUnsupported(_("%s does not support tools.") % model_name)
        if error.status_code == 400 and "context" in said:
            return ContextOverflow(TOO_LONG)
        # Each of Ollama's call parsers has its own wording, so any internal error may be theirs.
        if error.status_code in (500, -1):
            return GarbledCall(reported(self.server, said))
        return explain_status(self.server, error.status_code, said, headers)


def client() -> Ollama:
    """The Ollama at OLLAMA_HOST."""
    return cast(Ollama, client_of(ModelServer.at_ollama_host()))


def plain_errors(model_name: str) -> contextlib.AbstractContextManager[None]:
    return client().plain_errors(model_name)


def _body(request: ModelRequest) -> dict[str, Any]:
    model = request.model
    options: dict[str, Any] = {
        "num_ctx": model.context_size,
        "num_predict": request.options.max_tokens or model.context_size,
    }
    chosen = {name: value for name, value in vars(request.options).items() if value is not None}
    options |= {name: chosen[name] for name in chosen.keys() - {"max_tokens", "thinking"}}
    thinks = chosen.get("thinking", True) and request.schema is None
    body = {
        "model": model.served_name,
        "messages": list(map(_message, request.messages)),
        "options": options,
        "think": model.supports_thinking and thinks,
        "keep_alive": f"{model.keep_alive_minutes}m",
        # Without these two, Ollama silently drops what does not fit.
        "truncate": False,
        "shift": False,
    }
    if request.tools:
        body["tools"] = [as_function(offer) for offer in request.tools]
    if request.is_careful:
        # The penalty falls on the very words and digits that a call has to copy.
        options |= {"temperature": 0, "repeat_penalty": 1}
        body["logprobs"] = True
    if request.schema is not None:
        body["format"] = request.schema
    return body


def _message(message: PromptMessage) -> dict[str, Any]:
    body: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.images:
        body["images"] = [base64.b64encode(image.data).decode() for image in message.images]
    if message.calls:
        body["tool_calls"] = [
            {"id": call.id, "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.calls
        ]
    if message.answers:
        body |= {"tool_name": message.answers.name, "tool_call_id": message.answers.id}
    return body


def _chunks(data: bytes) -> Iterator[Chunk]:
    line = json.loads(data)
    try:
        yield from _chunks_of(line)
    except (AttributeError, LookupError, OverflowError, TypeError) as error:
        raise json.JSONDecodeError("A field is not as Ollama writes it", "", 0) from error


def _count(value: object) -> int:
    return value if isinstance(value, int) and 0 < value < 2**31 else 0


def _chunks_of(line: Any) -> Iterator[Chunk]:
    if "error" in line:
        raise ollama.ResponseError(str(line["error"]))
    for token in line.get("logprobs") or ():
        yield Token(storable(token["token"]), math.exp(token.get("logprob", 0)))
    message = line.get("message") or {}
    if thinking := message.get("thinking"):
        yield Thinking(storable(thinking))
    if text := message.get("content"):
        yield Text(storable(text))
    for call in message.get("tool_calls") or ():
        function = call.get("function") or {}
        yield CallRequest(str(function.get("name", "")), function.get("arguments"))
    if line.get("done"):
        yield End(
            cut_off=line.get("done_reason") == "length",
            prompt_tokens=_count(line.get("prompt_eval_count")),
            reply_tokens=_count(line.get("eval_count")),
            reply_seconds=line.get("eval_duration", 0) / 1e9,
        )
