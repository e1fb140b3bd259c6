"""Events as terminal output: the reply on one stream, everything about it on the other."""

import json
import re
from typing import TextIO

from conversations.models import Part
from conversations.turn import events
from tools.models import ToolCall

# A model or a tool could otherwise move the cursor, and repaint a request for approval.
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
BRIEF = 200


class Screen:
    def __init__(self, reply: TextIO | None, notes: TextIO) -> None:
        self.reply, self.notes = reply, notes
        self.in_line = False

    def show(self, event: events.Event) -> None:
        match event:
            case events.TextAdded(part, text) if part.kind == Part.Kind.TEXT and self.reply:
                self.reply.write(CONTROL.sub("", text))
                self.reply.flush()
                self.in_line = not text.endswith("\n")
            case events.PartAdded(part) if part.kind == Part.Kind.NOTICE:
                self.note(part.text)
            case events.TurnEnded(turn) if turn.is_cut_off:
                self.note("The reply reached its length limit, and is cut off.")
            case events.TurnEnded():
                self._end_line()
            case _ if self.reply and (note := _describe(event)):
                self.note(note)

    def show_request(self, call: ToolCall) -> None:
        arguments = json.dumps(call.parsed_arguments, indent=2, ensure_ascii=False)
        shown = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in arguments)
        self.note(f"The model asks to run {call.tool_name} with {shown}")

    def note(self, text: str) -> None:
        self.prompt(f"{text}\n")

    def prompt(self, text: str) -> None:
        self._end_line()
        self.notes.write(CONTROL.sub("", text))
        self.notes.flush()

    def _end_line(self) -> None:
        if self.in_line and self.reply:
            print(file=self.reply, flush=True)
        self.in_line = False


def _describe(event: events.Event) -> str:
    match event:
        case events.Activity(note):
            return note
        case events.PartAdded(part) if part.kind == Part.Kind.THINKING:
            return "Thinking…"
        case events.PartRemoved(part) if part.kind == Part.Kind.TEXT:
            return "(The text above is withdrawn.)"
        case events.CallChanged(Part(call=ToolCall() as call), progress):
            if call.status == ToolCall.Status.WAITING:
                return ""
            detail = progress or call.error or call.result or call.arguments
            took = "" if call.duration_ms is None else f" in {call.duration_ms:,.0f} ms"
            brief = " ".join(detail[:BRIEF].split()) + ("…" if len(detail) > BRIEF else "")
            return f"[{call.tool_name}] {call.status}{took}: {brief}"
    return ""
