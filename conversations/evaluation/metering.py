"""A back end for evaluations: temperature 0, every request counted, replies cached on disk."""

import contextlib
import hashlib
import json
import time
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import TypeAdapter

from conversations.backends import protocol
from conversations.backends.protocol import Backend, Chunk, End, ModelRequest, Options
from conversations.models import ChatModel
from tools.definition import CallRequest

MAX_REPLY_TOKENS = 400
KINDS = (protocol.Text, protocol.Thinking, protocol.Token, CallRequest, End)
ADAPTERS: dict[str, TypeAdapter[Chunk]] = {kind.__name__: TypeAdapter(kind) for kind in KINDS}
# These follow from the request. Others, such as a server that is down, end the evaluation.
FAULTS = (protocol.ContextOverflow, protocol.ToolsUnsupported, protocol.GarbledCall)


@dataclass
class Recording:
    """A reply as far as it has been read, with the seconds that each chunk took to come."""

    chunks: list[tuple[float, Chunk]] = field(default_factory=list)
    prompt_tokens: int = 0
    fault: tuple[str, str] | None = None

    @property
    def is_whole(self) -> bool:
        return bool(self.fault or (self.chunks and isinstance(self.chunks[-1][1], End)))


@dataclass
class MeteredBackend:
    backend: Backend
    cache: Path | None
    requests: int = 0
    prompt_tokens: int = 0
    seconds: float = 0

    async def stream(self, request: ModelRequest) -> AsyncGenerator[Chunk, None]:
        limit = None if request.model.supports_thinking else MAX_REPLY_TOKENS
        request = replace(request, options=Options(temperature=0, max_tokens=limit))
        path = self.cache and self.cache / f"{_key(request)}.json"
        recording = _load(path) if path and path.exists() else Recording()
        seconds, position = 0.0, 0
        try:
            for seconds, chunk in recording.chunks:  # noqa: B007 (the last value is read below)
                position += 1
                yield chunk
            if not recording.is_whole:
                async with contextlib.aclosing(self._record(request, recording, path)) as chunks:
                    async for seconds, chunk in chunks:  # noqa: B007
                        # At temperature 0 the reply starts as it did before.
                        if (position := position - 1) < 0:
                            yield chunk
            if recording.fault:
                kind, message = recording.fault
                raise next(fault for fault in FAULTS if fault.__name__ == kind)(message)
        finally:
            self.requests += 1
            self.prompt_tokens += recording.prompt_tokens
            self.seconds += seconds

    async def _record(
        self, request: ModelRequest, recording: Recording, path: Path | None
    ) -> AsyncGenerator[tuple[float, Chunk], None]:
        recording.chunks = []
        started = time.monotonic()
        try:
            async with contextlib.aclosing(self.backend.stream(request)) as chunks:
                async for chunk in chunks:
                    recording.chunks.append((time.monotonic() - started, chunk))
                    if isinstance(chunk, End):
                        recording.prompt_tokens = chunk.prompt_tokens
                    yield recording.chunks[-1]
        except FAULTS as fault:
            recording.fault = type(fault).__name__, str(fault)
        except GeneratorExit:
            # The server counts a prompt only at a reply's end. It has this one cached.
            if not recording.prompt_tokens:
                shortest = replace(request, options=Options(max_tokens=1))
                async for chunk in self.backend.stream(shortest):
                    recording.prompt_tokens = chunk.prompt_tokens if isinstance(chunk, End) else 0
        # A server error may be a passing one, such as a lack of memory.
        if path and not (recording.fault and recording.fault[0] == protocol.GarbledCall.__name__):
            _save(path, recording)

    async def is_loaded(self, model: ChatModel) -> bool:
        return True

    async def vectors(self, model: ChatModel, texts: Sequence[str]) -> Sequence[Sequence[float]]:
        return await self.backend.vectors(model, texts)


def _key(request: ModelRequest) -> str:
    # Calls' ids are left out: they are new on every run.
    messages = [
        (m.role, m.content, [(call.name, call.arguments) for call in m.calls])
        for m in request.messages
    ]
    model, tools = request.model, [offer.text for offer in request.tools]
    facts = [model.digest, model.context_size, messages, tools, request.schema, request.is_careful]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()


def _save(path: Path, recording: Recording) -> None:
    chunks = [
        (seconds, kind := type(chunk).__name__, ADAPTERS[kind].dump_python(chunk))
        for seconds, chunk in recording.chunks
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".part")
    unfinished.write_text(json.dumps([chunks, recording.prompt_tokens, recording.fault]))
    unfinished.replace(path)


def _load(path: Path) -> Recording:
    chunks, prompt_tokens, fault = json.loads(path.read_bytes())
    read = [(seconds, ADAPTERS[kind].validate_python(fields)) for seconds, kind, fields in chunks]
    return Recording(read, prompt_tokens, fault)
