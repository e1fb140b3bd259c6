"""What has been said so far, in the form that a turn starts from."""

from dataclasses import dataclass, field
from datetime import date
from zoneinfo import ZoneInfo

from conversations.backends.protocol import Options
from conversations.chats import StoredMessage
from conversations.models import Part


@dataclass
class Exchange:
    """A user's message and the reply to it."""

    question: str
    day: date
    parts: list[Part] = field(default_factory=list)
    depth: int = 0
    hint: str = ""
    """Added to the message for the model. It is kept, since later prompts must start the same."""

    @property
    def asked(self) -> str:
        return f"{self.question}\n\n{self.hint}" if self.hint else self.question


@dataclass
class Transcript:
    """The last exchange is the one being answered. A turn updates the other fields as it goes."""

    exchanges: list[Exchange]
    instructions: str = ""
    options: Options = field(default_factory=Options)
    needed_helpers: list[str] = field(default_factory=list)
    """Helper tools, by their callables' names, that are on offer whatever is asked."""
    picked_tools: list[str] = field(default_factory=list)
    offered_tools: list[str] = field(default_factory=list)
    history_start: int = 0
    """The depth of the oldest message that the model is still sent."""


def exchanges_of(stored: list[StoredMessage]) -> list[Exchange]:
    return [
        Exchange(
            question=asked.message.text,
            day=asked.message.created_at.astimezone(ZoneInfo(asked.message.time_zone)).date(),
            parts=answered.parts,
            depth=asked.message.depth,
            hint=answered.turn.hint if answered.turn else "",
        )
        for asked, answered in zip(stored[::2], stored[1::2], strict=True)
    ]
