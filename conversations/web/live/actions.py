"""What a browser may send over a chat's socket."""

import json
from typing import Annotated, Literal
from uuid import UUID

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from conversations.turn.service import Choice, Draft, Refused, Setup
from conversations.web.chat_settings import SettingsForm
from tools.storable import storable

Name = Annotated[str, Field(max_length=255, pattern=r"^[^\x00]*$")]


class Shown(BaseModel):
    """The last reply that a page has, from its socket's address."""

    depth: Annotated[int, Field(ge=0, lt=10**9)]
    last: UUID | None = None
    version: Annotated[str, Field(pattern=r"^(-?[0-9]{1,10}\.[0-9]+)?$")] = ""


class Action(BaseModel):
    id: UUID
    time_zone: Name = "UTC"


class Send(Action):
    type: Literal["send"]
    text: str
    model: Name | None = None
    picked_tools: Annotated[list[Name], Field(max_length=1000)] = []
    attachments: Annotated[list[UUID], Field(max_length=1000)] = []
    replaces: UUID | None = None
    assistant: UUID | None = None
    settings: dict[str, str] = {}

    def as_draft(self) -> Draft:
        stored = {}
        if self.settings:
            form = SettingsForm({name: storable(value) for name, value in self.settings.items()})
            if not form.is_valid():
                raise Refused(form.errors.as_text())
            stored = form.stored()
        setup = Setup(self.assistant, **stored)
        return Draft(
            self.id,
            self.text,
            self.model,
            self.picked_tools,
            self.attachments,
            self.replaces,
            setup,
        )


class Regenerate(Action):
    type: Literal["regenerate"]
    reply: UUID
    model: Name | None = None


class Show(Action):
    type: Literal["show"]
    message: UUID


class Decide(Action):
    type: Literal["decide"]
    call: UUID
    choice: Choice


class Resume(Action):
    type: Literal["resume"]
    model: Name | None = None
    version: Name | None = None


class Stop(Action):
    type: Literal["stop"]
    reply: UUID | None = None


class Typing(BaseModel):
    type: Literal["typing"]
    model: Name | None = None


class Receipt(BaseModel):
    type: Literal["receipt"]
    token: Name


Incoming = Send | Regenerate | Show | Decide | Resume | Stop | Typing | Receipt
_incoming: TypeAdapter[Incoming] = TypeAdapter(Annotated[Incoming, Field(discriminator="type")])


class Unreadable(Exception):
    def __init__(self, reason: str, action_id: object = None) -> None:
        super().__init__(f"The server could not read that. {reason[:200]}")
        self.action_id = action_id[:64] if isinstance(action_id, str) else None


def parse(text: str | None) -> Incoming:
    try:
        data = json.loads(text or "")
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        raise Unreadable("It must be a JSON object, sent as text.")
    try:
        return _incoming.validate_python(data)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"][1:])) or "type"
        raise Unreadable(f"{field}: {first['msg']}.", data.get("id")) from error
