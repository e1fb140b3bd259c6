"""A chat in Open WebUI's export, of one chat or of all."""

import re
from collections.abc import Callable
from typing import Any

from django.utils.translation import gettext as _
from pydantic import AliasChoices, Field

from conversations.transfer.formats import open_webui_markup
from conversations.transfer.records import (
    ChatRecord,
    FileRecord,
    MessageRecord,
    PartRecord,
    Record,
    Time,
    stored_text,
)

# Only the name of a folder's own export tells what the folder is called.
_FOLDER_EXPORT = re.compile(r"(?:^|/)folder-([^/]+)-export-\d+[^/]*$")


class _Piece(Record):
    text: str = ""


class _Item(Record):
    """One of a reply's `output`, which follows OpenAI's Responses API."""

    type: str = ""
    content: str | list[_Piece] = ""
    summary: str | list[_Piece] = ""
    call_id: str = ""
    name: str = ""
    arguments: Any = Field(None, validation_alias=AliasChoices("arguments", "code", "action"))
    output: Any = None


class _File(Record):
    type: str = ""
    name: str = ""
    url: str = ""


class _Annotation(Record):
    rating: Any = None


class _Message(Record):
    id: str = ""
    parent: str | None = Field(None, alias="parentId")
    role: str = ""
    content: str | list[_Piece] = ""
    output: list[_Item] = Field(default_factory=list)
    timestamp: Time = None
    model: str = ""
    files: list[_File] = Field(default_factory=list)
    annotation: _Annotation = Field(default_factory=_Annotation)
    error: Any = None
    sources: list[Any] = Field(default_factory=list)


class _History(Record):
    messages: dict[str, _Message] = Field(default_factory=dict)
    current: str | None = Field(default=None, alias="currentId")


class _Chat(Record):
    id: str = ""
    title: str = ""
    timestamp: Time = None
    models: list[str | None] = Field(default_factory=list)
    system: str = ""
    params: dict[str, Any] = Field(default_factory=dict)
    history: _History = Field(default_factory=_History)
    messages: list[Any] = Field(default_factory=list)
    """A copy of the current branch. The earliest chats have nothing else."""


class _Meta(Record):
    tags: list[Any] = Field(default_factory=list)


class _Row(Record):
    id: str = ""
    title: str = ""
    chat: _Chat
    created_at: Time = None
    updated_at: Time = None
    pinned: bool = False
    archived: bool = False
    folder_id: str = ""
    meta: _Meta = Field(default_factory=_Meta)


def is_chat(value: dict[str, Any]) -> bool:
    chat = value.get("chat", value)
    return isinstance(chat, dict) and ("history" in chat or {"messages", "models"} <= chat.keys())


def convert(value: dict[str, Any], omit: Callable[[str], None], file_name: str) -> ChatRecord:
    row = _Row.model_validate(value if "chat" in value else {"chat": value})
    chat = row.chat
    messages = chat.history.messages or _chained(chat.messages)
    folder = ""
    if named := _FOLDER_EXPORT.search(file_name):
        folder = named[1]
    elif row.folder_id:
        folder = f"Open WebUI {row.folder_id[:8]}"
        omit(_("Its folder's name, which is not in the export. See “%s”.") % folder)
    if row.meta.tags:
        omit(_("Its tags: %(tags)s.") % {"tags": ", ".join(map(stored_text, row.meta.tags))})
    if any(message.sources for message in messages.values()):
        omit(_("The sources listed under its replies."))
    options = {key: value for key, value in chat.params.items() if value is not None}
    if "think" in options:
        options["thinking"] = options.pop("think")
    return ChatRecord(
        id=f"open-webui:{row.id or chat.id or next(iter(messages), '')}",
        title=row.title or chat.title,
        created_at=row.created_at or chat.timestamp,
        updated_at=row.updated_at,
        model=next(filter(None, chat.models), ""),
        instructions=stored_text(options.pop("system", None)) or chat.system,
        options=options,
        folder=folder,
        is_pinned=row.pinned,
        is_archived=row.archived,
        current=chat.history.current,
        messages=[_message(key, message, omit) for key, message in messages.items()],
    )


def _chained(listed: list[Any]) -> dict[str, _Message]:
    messages: dict[str, _Message] = {}
    parent = None
    for position, message in enumerate(map(_Message.model_validate, listed)):
        message.parent, parent = parent, message.id or f"{position} {_joined(message.content)[:80]}"
        messages[parent] = message
    return messages


def _message(key: str, message: _Message, omit: Callable[[str], None]) -> MessageRecord:
    record = MessageRecord(id=key, parent=message.parent, role="hidden")
    record.created_at, text = message.timestamp, _joined(message.content)
    if message.role == "user":
        record.role, record.text, record.files = "user", text, list(map(_file, message.files))
    elif message.role == "assistant":
        record.role, record.model = "assistant", message.model
        record.parts = _parts(message.output, omit)
        if not any(part.kind == "text" for part in record.parts):
            marked_up = open_webui_markup.split(text)
            record.parts += [p for p in marked_up if p.kind == "text" or not record.parts]
        if isinstance(message.error, dict) and (error := stored_text(message.error.get("content"))):
            record.parts.append(PartRecord(kind="notice", text=error))
        if message.files:
            omit(_("Files or images that a reply made: %(count)d.") % {"count": len(message.files)})
        if message.annotation.rating in (-1, 1):
            record.rating = 1 if message.annotation.rating == 1 else -1
    elif text:
        omit(_("A message of the kind “%(kind)s”.") % {"kind": message.role})
    return record


def _file(file: _File) -> FileRecord:
    head, _comma, data = file.url.partition(";base64,")
    if head.startswith("data:"):
        return FileRecord(name=file.name or f"image.{head.rpartition('/')[2]}", data=data)
    return FileRecord(name=file.name or file.type)


def _parts(items: list[_Item], omit: Callable[[str], None]) -> list[PartRecord]:
    parts = []
    calls: dict[str, PartRecord] = {}
    for item in items:
        if item.type == "message":
            parts.append(PartRecord(kind="text", text=_joined(item.content)))
        elif item.type == "reasoning":
            thinking = _joined(item.summary) or _joined(item.content)
            parts.append(PartRecord(kind="thinking", text=thinking))
        elif item.type == "function_call_output" and item.call_id in calls:
            calls[item.call_id].result = _output(item.output)
        elif item.type.endswith(("_call", "code_interpreter")):
            calls[item.call_id] = PartRecord(
                kind="call",
                name=item.name or item.type.removeprefix("open_webui:"),
                arguments=stored_text(item.arguments),
                result=_output(item.output),
            )
            parts.append(calls[item.call_id])
        else:
            omit(_("A message of the kind “%(kind)s”.") % {"kind": item.type})
    return [part for part in parts if part.kind == "call" or part.text.strip()]


def _output(output: object) -> str:
    if isinstance(output, list) and all(isinstance(p, dict) and "type" in p for p in output):
        return "".join(stored_text(piece.get("text", f"[{piece['type']}]")) for piece in output)
    return stored_text(output)


def _joined(content: str | list[_Piece]) -> str:
    return content if isinstance(content, str) else "".join(piece.text for piece in content)
