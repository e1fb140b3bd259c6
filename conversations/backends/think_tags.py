"""Reasoning that a server leaves in the reply's text, between <think> tags."""

from typing import Literal

from conversations.backends.protocol import Text, Thinking

OPEN, CLOSE = "<think>", "</think>"


class ThinkTags:
    """Only a tag that opens the reply counts. Anywhere else, the model is writing about it."""

    def __init__(self) -> None:
        self.state: Literal["before", "inside", "after", "text"] = "before"
        self._held = ""

    def feed(self, text: str) -> list[Text | Thinking]:
        text, self._held = self._held + text, ""
        chunks: list[Text | Thinking] = []
        if self.state == "before":
            if (start := text.lstrip()).startswith(OPEN):
                self.state, text = "inside", start.removeprefix(OPEN)
            elif OPEN.startswith(start):
                self._held, text = text, ""
            else:
                self.state = "text"
        if self.state == "inside":
            thought, closed, text = text.partition(CLOSE)
            if closed:
                self.state = "after"
            elif (cut := thought.rfind("<")) >= 0 and CLOSE.startswith(thought[cut:]):
                thought, self._held = thought[:cut], thought[cut:]
            chunks.append(Thinking(thought))
        if self.state == "after" and (text := text.lstrip()):
            self.state = "text"
        return [chunk for chunk in (*chunks, Text(text)) if chunk.text]

    def flush(self) -> list[Text | Thinking]:
        held, self._held = self._held, ""
        return [Thinking(held) if self.state == "inside" else Text(held)] if held else []
