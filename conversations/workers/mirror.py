"""A running reply, copied from its worker to another: whole at first, and then what is new."""

import time
from collections.abc import Iterator
from typing import cast
from uuid import UUID

from django.core import serializers

from conversations.models import Part
from conversations.turn import events
from conversations.turn.reply import Reply, look_of
from conversations.turn.transcript import Transcript
from conversations.workers.link import Message
from tools.models import ToolCall

# Redis hangs up on a subscriber that is 32 MB behind, and a character can take 12 bytes in JSON.
MAX_RESULT_CHARACTERS = 1_000_000


class Original:
    """Keeps track of what the copies have."""

    def __init__(self, reply: Reply, transcript: Transcript) -> None:
        self._reply, self._transcript = reply, transcript
        self.progress: dict[str, str] = {}
        """The notes of calls that have changed since the last message, by part."""
        self.start_over()

    def start_over(self) -> None:
        self._count = 0
        self._facts: Message = {}
        self._looks: dict[UUID, object] = {}

    @property
    def is_too_big(self) -> bool:
        return sum(len(call.result) for call in self._reply.calls) > MAX_RESULT_CHARACTERS

    def news(self) -> Message:
        """Message 0 holds the whole reply."""
        parts = self._reply.parts
        facts: Message = {
            "reply": self._reply.message_id,
            "activity": self._reply.activity,
            "offered": list(self._transcript.offered_tools),
            "order": [part.id for part in parts],
        }
        news = {name: fact for name, fact in facts.items() if self._facts.get(name) != fact}
        looks = {part.id: look_of(part) for part in parts}
        changed = [self._change(p) for p in parts if self._looks.get(p.id) != looks[p.id]]
        news |= {"number": self._count, "parts": changed, "progress": self.progress}
        self._count, self._facts, self._looks, self.progress = self._count + 1, facts, looks, {}
        return news

    def _change(self, part: Part) -> tuple[UUID, str, object]:
        if part.call:
            return part.id, part.kind, serializers.serialize("python", [part.call])
        sent = self._looks.get(part.id)
        return part.id, part.kind, part.text[sent if isinstance(sent, int) else 0 :]


class Mirror:
    def __init__(self, claim: str, reply_id: UUID) -> None:
        self.claim, self.reply_id = claim, reply_id
        self.next_number = 0
        self.heard_at = 0.0
        self.activity = ""
        self.offered_tools: tuple[str, ...] = ()
        self._parts: dict[str, Part] = {}

    @property
    def parts(self) -> list[Part]:
        return list(self._parts.values())

    def take(self, news: Message) -> Iterator[events.Event]:
        self.next_number, self.heard_at = news["number"] + 1, time.monotonic()
        for part_id, kind, content in news["parts"]:
            if (part := self._parts.get(part_id)) is None:
                part = self._parts[part_id] = Part(id=UUID(part_id), kind=kind)
                yield events.PartAdded(part)
            if kind == Part.Kind.CALL:
                [call] = serializers.deserialize("python", content)
                part.call = cast(ToolCall, call.object)
                yield events.CallChanged(part)
            else:
                part.text += content
                yield events.TextAdded(part, content)
        if "order" in news:
            before, self._parts = self._parts, {each: self._parts[each] for each in news["order"]}
            yield from (events.PartRemoved(before[each]) for each in before.keys() - self._parts)
        for part_id, note in news["progress"].items():
            if part_id in self._parts:
                yield events.CallChanged(self._parts[part_id], note)
        if "offered" in news:
            self.offered_tools = tuple(news["offered"])
            yield events.ToolsOffered(news["offered"])
        if "activity" in news:
            self.activity = news["activity"]
            yield events.Activity(self.activity)
