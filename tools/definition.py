"""The vocabulary of tools: what code registers, what a model is offered, what it asks for."""

import hashlib
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field, SecretStr

if TYPE_CHECKING:
    from django.contrib.auth.models import User

    from tools.executor import Caller

Schema = dict[str, Any]
Arguments = dict[str, Any]

# The names that every model server's API accepts.
NAME_PATTERN = r"\A[A-Za-z_][A-Za-z0-9_-]{0,63}\Z"

PersonalSecret = Annotated[SecretStr, Field(json_schema_extra={"personal": True})]
"""The type of a setting that each user gives for themselves, such as their own token."""


@dataclass(frozen=True)
class Image:
    """A picture for the call's card. Return it alone, or in a list beside the other results."""

    data: bytes
    media_type: str = "image/png"


class ToolError(Exception):
    """A failure whose message is meant for the model."""


class InvalidArguments(Exception):
    """The arguments do not fit the tool. The message says how, in words that a model can use."""


@dataclass(frozen=True)
class ToolContext:
    """What a tool may know of its call. A parameter of this type is hidden from the model."""

    user: "User"
    timezone: ZoneInfo
    settings: Any = None
    """The catalog row's settings, as an instance of the class given to `@tool(settings=...)`."""
    progress: Callable[[str], None] = lambda note: None
    """Shows a short note on the call's card while the tool runs."""
    keep_private: Callable[[], None] = lambda: None
    """Keeps the outcome, in the log, from those who may not read the user's chats."""
    scope: object = None
    """Whatever the calling interface passes to its own helper tools."""


@dataclass(frozen=True, eq=False)
class Tool:
    """A registered callable."""

    name: str
    description: str
    parameters: Schema
    read_only: bool
    bind: Callable[[Arguments], dict[str, Any]]
    """Turns JSON arguments into the function's keyword arguments, or raises InvalidArguments."""
    function: Callable[..., Any]
    context_parameter: str | None = None
    settings: type[BaseModel] | None = None
    for_everyone: bool = False
    """For a built-in: its row starts on for everyone, and not for superusers only."""
    appendix: str = ""
    """Follows the description, the admin's too: a database's tables, for one."""
    may_echo_secrets: bool = True
    """False where a result can't hold one, and wiping a password such as "shop" would spoil it."""
    uses_personal_secrets: bool = True
    needs_approval_for: Callable[[Arguments, "Caller"], bool] | None = None
    """For a read-only tool: the calls that ask all the same, and that "always" never covers."""
    for_row: Callable[["Tool", Any, str], "Tool"] | None = None
    """Gives a row's own tool, from its settings, less secrets, and its facts. It does no I/O.

    That makes this a kind of tool, such as HTTP, which is nothing until an admin adds a row.
    """
    find_facts: Callable[[Any], Awaitable[str]] | None = None
    """Given the settings when a row is saved, gives its facts or raises ToolError."""


@dataclass(frozen=True, eq=False)
class Offer:
    """A tool as a model is told of it."""

    name: str
    description: str
    parameters: Schema

    @cached_property
    def text(self) -> str:
        return json.dumps(
            {"name": self.name, "description": self.description, "parameters": self.parameters},
            ensure_ascii=False,
            separators=(",", ":"),
        )

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()


@dataclass(frozen=True)
class CallRequest:
    """A call as a model sent it."""

    name: str
    arguments: Any
    """Usually an object, but a model can send any JSON value."""
    repairs: tuple[str, ...] = ()
    """What it took to get this far, for the log."""
    problem: str = ""
    """Why it can't run whatever the tool says, such as having been cut off."""
