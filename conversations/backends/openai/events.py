"""Reading a reply's server-sent events."""

import json
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from django.utils.translation import gettext as _

from conversations.backends.client import BROKE_OFF
from conversations.backends.openai.calls import CallAssembler
from conversations.backends.openai.strict import without_stand_ins
from conversations.backends.protocol import BackendError, Chunk, End, Text, Thinking, Token
from tools.definition import Offer
from tools.storable import storable


class StreamError(Exception):
    """An error that came as an event. Its one argument is the event."""


class EventReader:
    def __init__(self, offers: Sequence[Offer], strict_tools: set[str]) -> None:
        self.calls = CallAssembler([offer.name for offer in offers])
        self._strict = {o.name: o.parameters for o in offers if o.name in strict_tools}
        self._began = 0.0
        self._finish_reason = ""
        self._usage: dict[str, Any] = {}
        self._timings: dict[str, Any] = {}

    def read(self, line: bytes) -> Iterator[Chunk]:
        field, _colon, data = line.partition(b":")
        if field not in (b"data", b"error") or not (data := data.strip()):
            return
        if data == b"[DONE]":
            self._finish_reason = self._finish_reason or "stop"
            return
        event = json.loads(data)
        if field == b"error" or event.get("error") or event.get("object") == "error":
            raise StreamError(event)
        self._usage = event.get("usage") or self._usage
        self._timings = event.get("timings") or self._timings
        for choice in event.get("choices") or ():
            self._began = self._began or time.monotonic()
            self._finish_reason = choice.get("finish_reason") or self._finish_reason
            for token in (choice.get("logprobs") or {}).get("content") or ():
                yield Token(storable(token["token"]), math.exp(token.get("logprob") or 0))
            delta = choice.get("delta") or {}
            if thinking := delta.get("reasoning_content") or delta.get("reasoning"):
                yield Thinking(storable(thinking))
            if text := delta.get("content") or delta.get("refusal"):
                yield Text(storable(text))
            for fragment in delta.get("tool_calls") or ():
                self.calls.feed(fragment)

    def finish(self) -> list[Chunk]:
        """The calls and the end. Only now is it sure that no call has more to come."""
        if self._finish_reason in ("", "error", "abort"):
            raise BackendError(BROKE_OFF)
        if self._finish_reason == "content_filter":
            raise BackendError(_("The model server's content filter stopped the reply."))
        cut_off = self._finish_reason == "length"
        calls = [
            replace(call, arguments=without_stand_ins(call.arguments, self._strict.get(call.name)))
            for call in self.calls.finish(cut_off=cut_off)
        ]
        seconds = (self._timings.get("predicted_ms") or 0) / 1000
        end = End(
            cut_off=cut_off,
            prompt_tokens=int(self._usage.get("prompt_tokens") or 0),
            reply_tokens=int(self._usage.get("completion_tokens") or 0),
            # The caller can't time a call, whose fragments it does not see.
            reply_seconds=seconds or (self._began and time.monotonic() - self._began),
        )
        return [*calls, end]
