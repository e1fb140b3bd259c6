"""What has been said so far, in the form that a turn starts from."""

from dataclasses import dataclass, field
from datetime import date
from zoneinfo import ZoneInfo

from conversations.backends.protocol import Options, PromptImage
from conversations.chats import StoredMessage
from conversations.models import Attachment, Part


@dataclass
class Exchange:
    """A user's message and the reply to it."""

    question: str
    day: date
    parts: list[Part] = field(default_factory=list)
    depth: int = 0
    hint: str = ""
    """Added to the message for the model. It is kept, since later prompts must start the same."""
    files: str = ""
    """What the model reads of documents, before the message."""
    images: tuple[PromptImage, ...] = ()

    @property
    def asked(self) -> str:
        return "\n\n".join(filter(None, [self.files, self.question, self.hint]))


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
    files: str = ""
    """What the model reads of an assistant's documents, after the instructions."""
    documents: list[Attachment] = field(default_factory=list)
    """What the model may search."""
    notices: list[str] = field(default_factory=list)
    """What the user must be told of how their files reach the model."""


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
