"""Callboard's own format. Exports write it, and every import is turned into it."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from tools.readable import as_text
from tools.storable import storable

VERSION = 1
CHAT_FORMAT = "callboard-chat"
ARCHIVE_FORMAT = "callboard-archive"
MANIFEST_FILE = "callboard.json"
CHATS_FILE = "chats.jsonl"
# Starts the id of a chat that began in a Callboard.
OWN_PREFIX = "callboard:"


class Unreadable(Exception):
    """One chat can't be imported, for the reason given. The others still can."""


def _plausible(value: object, parse: ValidatorFunctionWrapHandler) -> datetime | None:
    try:
        time: datetime | None = parse(value)
    except ValidationError:
        return None
    # Exports have 0 for "unknown", and the calendar's very ends overflow in some time zones.
    if time is None or not 1970 < time.year < 9000:
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


# Seconds or milliseconds since 1970, or ISO 8601.
Time = Annotated[datetime | None, WrapValidator(_plausible)]


class Record(BaseModel, defer_build=True, coerce_numbers_to_str=True):
    @model_validator(mode="before")
    @classmethod
    def _null_means_absent(cls, data: object) -> object:
        if isinstance(data, dict) and None in data.values():
            return {key: value for key, value in data.items() if value is not None}
        return data


class FileRecord(Record):
    name: str
    path: str = ""
    """Where it is in the zip."""
    data: str = ""
    """In Base64, if the chat itself holds it."""


class PartRecord(Record):
    kind: Literal["text", "thinking", "notice", "call"]
    text: str = ""
    name: str = ""
    arguments: str = ""
    result: str = ""
    images: list[str] = Field(default_factory=list)


Count = Annotated[int, Field(ge=0, lt=2**31)]


class UsageRecord(Record):
    """The fields of `turn.usage.Usage`."""

    instructions: Count
    tools: Count
    results: Count
    history: Count
    reply: Count
    context_size: int = Field(gt=0, lt=2**31)
    reply_seconds: float = Field(ge=0, allow_inf_nan=False)


class MessageRecord(Record):
    id: str
    parent: str | None = None
    role: Literal["user", "assistant", "hidden"]
    """A hidden message only holds its place in the tree."""
    created_at: Time = None
    time_zone: str = "UTC"
    text: str = ""
    files: list[FileRecord] = Field(default_factory=list)
    parts: list[PartRecord] = Field(default_factory=list)
    model: str = ""
    rating: Literal[-1, 0, 1] = 0
    is_cut_off: bool = False
    prompt_tokens: Count = 0
    reply_tokens: Count = 0
    usage: UsageRecord | None = None


class ChatRecord(Record):
    format: str = CHAT_FORMAT
    version: int = VERSION
    id: str = Field(min_length=1, max_length=200)
    title: str = ""
    created_at: Time = None
    updated_at: Time = None
    model: str = ""
    assistant: str = ""
    instructions: str = ""
    options: dict[str, Any] = Field(default_factory=dict)
    folder: str = ""
    is_pinned: bool = False
    is_archived: bool = False
    current: str | None = None
    """The last message of the branch that is shown."""
    messages: list[MessageRecord] = Field(default_factory=list)


class AssistantRecord(Record):
    id: str
    name: str = Field(min_length=1, max_length=100)
    created_at: Time = None
    instructions: str = ""
    model: str = Field("", max_length=255)
    options: dict[str, Any] = Field(default_factory=dict)
    tools: list[str] | None = None
    groups: list[str] = Field(default_factory=list)
    documents: list[FileRecord] = Field(default_factory=list)


class PreferencesRecord(Record):
    model: str = ""
    instructions: str = ""
    time_zone: str = ""
    theme: Literal["system", "light", "dark"] = "system"
    tools_off: list[str] = Field(default_factory=list)


class Manifest(Record):
    format: str = ARCHIVE_FORMAT
    version: int = VERSION
    preferences: PreferencesRecord = Field(default_factory=PreferencesRecord)
    folders: list[str] = Field(default_factory=list)
    assistants: list[AssistantRecord] = Field(default_factory=list)


def stored_text(value: object) -> str:
    """Programs store a call's arguments and result as text, or as any JSON value."""
    return "" if value is None else storable(as_text(value))


def first_fault(error: ValidationError) -> str:
    fault = error.errors(include_input=False)[0]
    return f"{'.'.join(map(str, fault['loc']))[:150]}: {fault['msg']}"
