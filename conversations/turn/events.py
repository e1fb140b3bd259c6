"""What happens in a chat. Interfaces only render these."""

from collections.abc import Callable
from dataclasses import dataclass

from conversations.models import Message, Part, Turn


@dataclass(frozen=True)
class TurnBegan:
    """A new turn, or one that goes on after an approval, Retry or Continue."""

    turn: Turn
    question: Message
    parts: list[Part]
    """The reply so far. The turn goes on changing this list."""


@dataclass(frozen=True)
class Activity:
    """What the turn is waiting for, such as its place in the queue. Empty when text flows."""

    note: str


@dataclass(frozen=True)
class ToolsOffered:
    names: list[str]


@dataclass(frozen=True)
class PartAdded:
    """A text or thinking part arrives empty, and TextAdded follows."""

    part: Part


@dataclass(frozen=True, slots=True)
class TextAdded:
    part: Part
    text: str


@dataclass(frozen=True)
class PartRemoved:
    part: Part


@dataclass(frozen=True)
class CallChanged:
    part: Part
    progress: str = ""


@dataclass(frozen=True)
class TurnEnded:
    """The turn has ended or waits for approval, and the database holds all of it."""

    turn: Turn
    parts: list[Part]


@dataclass(frozen=True)
class StoredChange:
    """The chat's rows changed without a turn running in this process: read them again."""


@dataclass(frozen=True)
class ServerStopping:
    """This process takes no more turns."""


Event = (
    TurnBegan
    | Activity
    | ToolsOffered
    | PartAdded
    | TextAdded
    | PartRemoved
    | CallChanged
    | TurnEnded
    | StoredChange
    | ServerStopping
)
Listener = Callable[[Event], None]
