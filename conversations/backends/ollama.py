"""Ollama's own API."""

import asyncio
import contextlib
import json
import math
import weakref
from collections.abc import AsyncGenerator, Iterator, Sequence
from typing import Any

import httpx
import ollama
from django.conf import settings

from conversations.backends.pacing import Pacer
from conversations.backends.protocol import (
    BackendError,
    Chunk,
    ContextOverflow,
    End,
    GarbledCall,
    ModelRequest,
    PromptMessage,
    ServerDown,
    Text,
    Thinking,
    Token,
    ToolsUnsupported,
)
from conversations.models import ChatModel
from tools.definition import CallRequest
from tools.storable import storable

# A CPU can take many minutes to load a model and read a long prompt, and says nothing meanwhile.
TIMEOUT = httpx.Timeout(900, connect=5)
BROKE_OFF = "The model's reply broke off before its end."


class Ollama(ollama.AsyncClient):
    """The official client, with a chat call of its own.

    The client's `chat` drops nested schemas, can't send `truncate`, and splits lines at U+0085.
    """

    def __init__(self, host: str) -> None:
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=8)
        super().__init__(host, timeout=TIMEOUT, limits=limits, trust_env=False)
        # The client would send OLLAMA_API_KEY, a key to Ollama's cloud, to any host.
        self._client.headers.pop("authorization", None)

    async def stream(self, request: ModelRequest) -> AsyncGenerator[Chunk, None]:
        end = None
        with plain_errors(request.model.name):
            async with self._client.stream("POST", "/api/chat", json=_body(request)) as response:
                if response.is_error:
                    await response.aread()
                    raise ollama.ResponseError(response.text, response.status_code)
                tail, words = b"", 0
                with Pacer(response) as pacer:
                    async for data in response.aiter_bytes():
                        *lines, tail = (tail + data).split(b"\n")
                        for line in filter(None, lines):
                            for chunk in _chunks(json.loads(line)):
                                # The first words, and whatever follows a call, are read at once.
                                words = words + 1 if isinstance(chunk, Text | Thinking) else 0
                                pacer.is_on = words > 2
                                if isinstance(chunk, End):
                                    end = chunk  # Held, so that the connection is free by then.
                                else:
                                    yield chunk
        if end is None:
            raise BackendError(BROKE_OFF)
        yield end

    async def vectors(self, model: ChatModel, texts: Sequence[str]) -> Sequence[Sequence[float]]:
        with plain_errors(model.name):
            keep_alive = f"{model.keep_alive_minutes}m"
            return (await self.embed(model.name, texts, keep_alive=keep_alive)).embeddings

    async def load(self, model: ChatModel) -> None:
        async for _ in self.stream(ModelRequest(model, [])):
            pass

    async def is_loaded(self, model: ChatModel) -> bool:
        with plain_errors(model.name):
            return any(loaded.model == model.name for loaded in (await self.ps()).models)


_clients: weakref.WeakKeyDictionary[asyncio.AbstractEventLoop, dict[str, Ollama]]
_clients = weakref.WeakKeyDictionary()


def client() -> Ollama:
    """The shared client. Connections belong to an event loop, so each loop has its own."""
    by_host = _clients.setdefault(asyncio.get_running_loop(), {})
    if settings.OLLAMA_HOST not in by_host:
        by_host[settings.OLLAMA_HOST] = Ollama(settings.OLLAMA_HOST)
    return by_host[settings.OLLAMA_HOST]


@contextlib.contextmanager
def plain_errors(model_name: str) -> Iterator[None]:
    """Turn the client's failures into errors that tell a user what to do."""
    try:
        yield
    except (httpx.ConnectError, httpx.ConnectTimeout, ConnectionError) as error:
        raise ServerDown("Ollama is not answering. Start it, then retry.") from error
    except httpx.TimeoutException as error:
        raise BackendError("Ollama has sent nothing for 15 minutes.") from error
    except httpx.HTTPError as error:
        raise BackendError(BROKE_OFF) from error
    except json.JSONDecodeError as error:
        raise BackendError(
            "The model server's reply is not Ollama's. Check OLLAMA_HOST."
        ) from error
    except ollama.ResponseError as error:
        raise _explain(error, model_name) from error


def _explain(error: ollama.ResponseError, model_name: str) -> BackendError:
    said = storable(str(error.error))[:500]
    if error.status_code == 404:
        return BackendError(
            f"The model {model_name} is not installed. An admin can add it, or pick another."
        )
    if error.status_code == 400 and "does not support tools" in said:
        return ToolsUnsupported(f"{model_name} does not support tools.")
    if error.status_code == 400 and "context" in said:
        return ContextOverflow("This is more than the model's context can hold.")
    if error.status_code == 503:
        return BackendError(f"Ollama is busy or still loading the model. It said: {said}")
    # Each of Ollama's call parsers has its own wording, so any internal error may be one of theirs.
    kind = GarbledCall if error.status_code in (500, -1) else BackendError
    return kind(f"Ollama reported an error: {said}")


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
        "model": model.name,
        "messages": list(map(_message, request.messages)),
        "options": options,
        "think": model.supports_thinking and thinks,
        "keep_alive": f"{model.keep_alive_minutes}m",
        # Without these two, Ollama silently drops what does not fit.
        "truncate": False,
        "shift": False,
    }
    if request.tools:
        body["tools"] = [
            {
                "type": "function",
                "function": {
                    "name": offer.name,
                    "description": offer.description,
                    "parameters": offer.parameters,
                },
            }
            for offer in request.tools
        ]
    if request.is_careful:
        # The penalty falls on the very words and digits that a call has to copy.
        options |= {"temperature": 0, "repeat_penalty": 1}
        body["logprobs"] = True
    if request.schema is not None:
        body["format"] = request.schema
    return body


def _message(message: PromptMessage) -> dict[str, Any]:
    body: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.calls:
        body["tool_calls"] = [
            {"id": call.id, "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.calls
        ]
    if message.answers:
        body |= {"tool_name": message.answers.name, "tool_call_id": message.answers.id}
    return body


def _chunks(line: dict[str, Any]) -> Iterator[Chunk]:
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
            prompt_tokens=line.get("prompt_eval_count", 0),
            reply_tokens=line.get("eval_count", 0),
            reply_seconds=line.get("eval_duration", 0) / 1e9,
        )
