"""A reply as it is being written: its parts, their events, and what is not yet saved."""

from uuid import UUID

from django.utils.translation import gettext as _

from conversations.models import Part
from conversations.turn import events
from conversations.turn.usage import Usage
from tools.models import ToolCall


def look_of(part: Part) -> object:
    """Something that changes whenever the part would be drawn differently."""
    if call := part.call:
        return call.status, call.approval, call.duration_ms
    return len(part.text)


class Reply:
    def __init__(self, message_id: UUID | None, parts: list[Part], emit: events.Listener) -> None:
        self.message_id = message_id
        self.parts = parts
        self.emit = emit
        self.activity = ""
        self.is_queued = False
        self.prompt_tokens = self.reply_tokens = 0
        self.usage: Usage | None = None
        self.is_cut_off = False
        self.round = parts[-1].round if parts else 0
        self.unsaved: dict[UUID, Part] = {}
        self.removed: list[UUID] = []
        self._next_position = parts[-1].position + 1 if parts else 0

    @property
    def calls(self) -> list[ToolCall]:
        return [part.call for part in self.parts if part.call]

    def round_parts(self, *kinds: Part.Kind) -> list[Part]:
        return [part for part in self.parts if part.round == self.round and part.kind in kinds]

    def round_calls(self) -> list[ToolCall]:
        return [part.call for part in self.round_parts(Part.Kind.CALL) if part.call]

    def set_activity(self, note: str) -> None:
        if note != self.activity:
            self.activity = note
            self.emit(events.Activity(note))

    def set_queue_place(self, place: int) -> None:
        """Place 0 is at the model."""
        self.is_queued = bool(place)
        waiting = _("The model is busy. You are number %d in the queue.") % place if place else ""
        self.set_activity(waiting)

    def write(self, kind: Part.Kind, text: str) -> None:
        if not text:
            return
        part = self.parts[-1] if self.parts else None
        if part is None or part.kind != kind or part.round != self.round:
            if not (text := text.lstrip()):
                return
            part = self._add(kind)
        part.text += text
        self.unsaved[part.id] = part
        self.emit(events.TextAdded(part, text))

    def tell_user(self, notice: str) -> None:
        if not any(part.kind == Part.Kind.NOTICE and part.text == notice for part in self.parts):
            part = self._add(Part.Kind.NOTICE, text=notice)
            self.unsaved[part.id] = part

    def add_call(self, call: ToolCall) -> None:
        """Show a call as requested. Its part is saved together with its record."""
        self._add(Part.Kind.CALL, call=call)

    def call_changed(self, call: ToolCall, progress: str = "") -> None:
        for part in self.parts:
            if part.call_id == call.pk:
                part.call = call
                self.emit(events.CallChanged(part, progress))

    def call_progressed(self, call: ToolCall, note: str) -> None:
        if call.status == ToolCall.Status.RUNNING:
            self.call_changed(call, note)

    def retract(self, parts: list[Part]) -> None:
        for part in parts:
            self.parts.remove(part)
            self.unsaved.pop(part.id, None)
            self.removed.append(part.id)
            self.emit(events.PartRemoved(part))

    def _add(self, kind: Part.Kind, text: str = "", call: ToolCall | None = None) -> Part:
        part = Part(position=self._next_position, round=self.round, kind=kind, text=text, call=call)
        if self.message_id:
            part.message_id = self.message_id
        self._next_position += 1
        self.parts.append(part)
        self.emit(events.PartAdded(part))
        return part
