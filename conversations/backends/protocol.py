"""What goes to a model and what comes back, in terms that belong to no server."""

from collections.abc import AsyncGenerator, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from conversations.models import ChatModel
from tools.definition import CallRequest, Offer, Schema


@dataclass(frozen=True)
class PromptCall:
    id: str
    name: str
    arguments: dict[str, object]


@dataclass(frozen=True)
class PromptImage:
    media_type: str
    data: bytes


@dataclass(frozen=True)
class PromptMessage:
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    calls: tuple[PromptCall, ...] = ()
    answers: PromptCall | None = None
    is_shortened: bool = False
    images: tuple[PromptImage, ...] = ()


@dataclass(frozen=True)
class Options:
    """How the model writes. None leaves a setting to the model and its server."""

    temperature: float | None = None
    top_p: float | None = None
    repeat_penalty: float | None = None
    presence_penalty: float | None = None
    frequency_penalty: float | None = None
    seed: int | None = None
    stop: Sequence[str] | None = None
    max_tokens: int | None = None
    thinking: bool | None = None
    top_k: int | None = None
    min_p: float | None = None


@dataclass(frozen=True)
class Waiter:
    """Whose request it is, for a server's queue, and how to tell them why they wait."""

    user: int = 0
    since: float = 0
    """When the turn began. Its later rounds keep this, and so go first."""
    is_new: bool = True
    """Only a new turn is refused by a full queue."""
    on_place: Callable[[int], None] = lambda place: None
    """Place 0 is at the model."""
    on_pause: Callable[[float], None] = lambda seconds: None


@dataclass(frozen=True)
class ModelRequest:
    model: ChatModel
    messages: Sequence[PromptMessage]
    tools: Sequence[Offer] = ()
    schema: Schema | None = None
    """Forces the reply to be JSON of this shape."""
    options: Options = Options()
    is_careful: bool = False
    """Asks for the likeliest reply, with no penalty for repeating, and for its Token chunks."""
    waiter: Waiter = Waiter()


def as_function(offer: Offer, **changes: Any) -> dict[str, Any]:
    """A tool in the shape that every server has taken over from OpenAI."""
    told = {"name": offer.name, "description": offer.description, "parameters": offer.parameters}
    return {"type": "function", "function": told | changes}


@dataclass(frozen=True, slots=True)
class Text:
    text: str


@dataclass(frozen=True, slots=True)
class Thinking:
    text: str


@dataclass(frozen=True, slots=True)
class Token:
    """What the model wrote, before the server made text or a call of it, or dropped it."""

    text: str
    probability: float


@dataclass(frozen=True)
class End:
    cut_off: bool = False
    """The reply reached its length limit."""
    prompt_tokens: int = 0
    reply_tokens: int = 0
    reply_seconds: float = 0
    """How long the model wrote, if its server says."""


Chunk = Text | Thinking | Token | CallRequest | End


class BackendError(Exception):
    """The model server failed. The message is for the user, and says what to do next."""


class ServerFault(BackendError):
    """The server is at fault and not the request, so another server may do better."""


class ServerDown(ServerFault):
    """Nothing answers at OLLAMA_HOST, which may be Callboard's to start. Nothing was sent."""


class ServerBusy(ServerFault):
    """The same request may work later: after `seconds`, if the server says."""

    def __init__(self, message: str, seconds: float | None = None) -> None:
        super().__init__(message)
        self.seconds = seconds


class QueueFull(BackendError):
    """Callboard's own queue for the server has no room for this request."""


class ModelFault(BackendError):
    """The server works, but this request or its reply did not."""


class ContextOverflow(ModelFault):
    """The prompt is longer than the model's context."""


class ToolsUnsupported(ModelFault):
    """The model's template has no place for tools."""


class GarbledCall(ModelFault):
    """The server could not parse a call that the model made."""


class Backend(Protocol):
    def stream(self, request: ModelRequest) -> AsyncGenerator[Chunk, None]:
        """Chunks that finish with `End`, or BackendError. Closing it stops the model."""

    async def is_loaded(self, model: ChatModel) -> bool: ...

    async def vectors(
        self, model: ChatModel, texts: Sequence[str]
    ) -> Sequence[Sequence[float]]: ...
