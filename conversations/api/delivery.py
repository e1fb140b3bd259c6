"""A completion on its way to the client, whole or as server-sent events."""

import asyncio
import time
import uuid
from typing import Any

from conversations.api import errors
from conversations.api.completion import Completion, Plan
from conversations.api.connection import Connection
from tools.models import ToolCall

# Below the pace at which a model's stream is read, so that what is read goes out at once.
FRAME_SECONDS = 0.04
# Proxies drop a connection that stays silent.
KEEP_ALIVE_SECONDS = 15

Json = dict[str, Any]


class Delivery:
    def __init__(self, plan: Plan, connection: Connection) -> None:
        self.parameters, self.connection = plan.demands.parameters, connection
        self.completion = Completion(plan, self._notice if self.parameters.stream else lambda: None)
        self._head = {
            "id": f"chatcmpl-{uuid.uuid4().hex}",
            "object": "chat.completion.chunk" if self.parameters.stream else "chat.completion",
            "created": int(time.time()),
            "model": self.parameters.model,
        }
        options = self.parameters.stream_options
        self._ends_with_usage = bool(options and options.include_usage)
        self._role: Json = {"role": "assistant"}
        """For the first chunk alone."""
        self._clock = asyncio.get_running_loop()
        self._due = asyncio.Event()
        self._timer: asyncio.Handle | None = None
        self._timer_at = 0.0
        self._next_frame_at = 0.0

    async def run(self) -> None:
        # A task of its own, so that a slow reader never holds the model.
        turn = asyncio.create_task(self.completion.run(self._why_cancelled))
        watcher = asyncio.create_task(self.connection.cancel_on_leaving(turn))
        try:
            if self.parameters.stream:
                await self._stream_until_done(turn)
            await asyncio.wait([turn])
        finally:
            watcher.cancel()
            if turn.cancel():
                await asyncio.wait([turn])
        if turn.cancelled():
            return
        if failure := turn.exception():
            error = errors.explain(failure)
            if self.completion.has_acted:
                error.message += " An action has been started. Check before sending this again."
                error.headers["x-should-retry"] = "false"
            raise error
        await (self._end_stream() if self.parameters.stream else self._answer_whole())

    def _why_cancelled(self) -> tuple[ToolCall.Status, str]:
        if self.connection.has_left:
            return ToolCall.Status.STOPPED, "The client disconnected."
        return ToolCall.Status.INTERRUPTED, "The server stopped."

    def _notice(self) -> None:
        if self._clock.time() >= self._next_frame_at:
            self._due.set()
        elif self._timer and self._timer_at > self._next_frame_at:
            self._timer.cancel()
            self._timer = self._wake_at(self._next_frame_at)

    def _wake_at(self, when: float) -> asyncio.Handle:
        self._timer_at = when
        return self._clock.call_at(when, self._due.set)

    async def _stream_until_done(self, turn: asyncio.Task[None]) -> None:
        """The status waits for the first words, so that an early failure is an HTTP error."""
        turn.add_done_callback(lambda _: self._due.set())
        quiet_until = self._clock.time() + KEEP_ALIVE_SECONDS
        while True:
            self._timer = self._wake_at(quiet_until)
            try:
                await self._due.wait()
            finally:
                self._timer.cancel()
                self._timer = None
            self._due.clear()
            if turn.done() and not self.connection.is_streaming:
                return
            words, now = self.completion.take_words(), self._clock.time()
            if words or now >= quiet_until:
                quiet_until = now + KEEP_ALIVE_SECONDS
                await self.connection.stream(*[self._chunk(words)] if words else [])
                # Not before: what comes while a slow reader holds this up must be due at once.
                self._next_frame_at = now + FRAME_SECONDS
            if turn.done():
                return

    async def _end_stream(self) -> None:
        deltas: list[Json] = [self.completion.take_words()]
        deltas += [{"tool_calls": [{"index": n, **call}]} for n, call in enumerate(self._calls())]
        chunks = [self._chunk(delta) for delta in deltas if delta]
        chunks.append(self._chunk({}, self.completion.finish_reason))
        if self._ends_with_usage:
            chunks.append(self._head | {"choices": [], "usage": self._usage()})
        await self.connection.stream(*chunks, is_last=True)

    async def _answer_whole(self) -> None:
        calls = self._calls()
        message: Json = {"role": "assistant", "content": None if calls else "", "refusal": None}
        message |= self.completion.take_words() | ({"tool_calls": calls} if calls else {})
        choices = [_choice("message", message, self.completion.finish_reason)]
        await self.connection.answer(self._head | {"choices": choices, "usage": self._usage()})

    def _chunk(self, delta: Json, finish_reason: str | None = None) -> Json:
        delta, self._role = self._role | delta, {}
        chunk = self._head | {"choices": [_choice("delta", delta, finish_reason)]}
        return chunk | {"usage": None} if self._ends_with_usage else chunk

    def _calls(self) -> list[Json]:
        return [
            {
                "id": f"call_{call.pk.hex[:24]}",
                "type": "function",
                "function": {"name": call.tool_name, "arguments": call.arguments},
            }
            for call in self.completion.loop.accepted
        ]

    def _usage(self) -> Json:
        read, wrote = self.completion.reply.prompt_tokens, self.completion.reply.reply_tokens
        return {"prompt_tokens": read, "completion_tokens": wrote, "total_tokens": read + wrote}


def _choice(kind: str, said: Json, finish_reason: str | None) -> Json:
    return {"index": 0, kind: said, "logprobs": None, "finish_reason": finish_reason}
