"""A chat in ChatGPT's export. OpenAI publishes no description of it, and changes it often."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

from django.utils.translation import gettext as _
from pydantic import Field

from conversations.transfer.records import (
    ChatRecord,
    FileRecord,
    MessageRecord,
    PartRecord,
    Record,
    Time,
    stored_text,
)

# Citations and widgets stand in the text between private-use characters.
_MARKER = re.compile("\ue200[^\ue200\ue201]*\ue201|【[^【】†]{1,40}†[^【】]{0,200}】")
_STRAY_MARKS = re.compile("[\ue200-\ue206]")
# Shown nowhere in ChatGPT's own page, or only as "Thought for 5 seconds".
_UNSHOWN = {"reasoning_recap", "model_editable_context", "user_editable_context"}


class _Media(Record):
    content_type: str = ""
    asset_pointer: str = ""
    text: str = ""


class _Thought(Record):
    summary: str = ""
    content: str = ""


class _Content(Record):
    content_type: str = "text"
    parts: list[str | _Media | None] = Field(default_factory=list)
    text: str = ""
    result: str = ""
    thoughts: list[_Thought] = Field(default_factory=list)
    user_profile: str = ""
    user_instructions: str = ""


class _Attachment(Record):
    id: str = ""
    name: str = ""


class _Reference(Record):
    matched_text: str = ""
    alt: str = ""


class _Metadata(Record):
    model_slug: str = ""
    is_visually_hidden_from_conversation: bool = False
    attachments: list[_Attachment] = Field(default_factory=list)
    content_references: list[_Reference] = Field(default_factory=list)
    user_context_message_data: dict[str, str | None] = Field(default_factory=dict)


class _Author(Record):
    role: str
    name: str = ""


class _Message(Record):
    author: _Author
    create_time: Time = None
    content: _Content = Field(default_factory=_Content)
    metadata: _Metadata = Field(default_factory=_Metadata)
    recipient: str = "all"


class _Node(Record):
    message: _Message | None = None
    parent: str | None = None


class _Chat(Record):
    id: str = ""
    conversation_id: str = ""
    title: str = ""
    create_time: Time = None
    update_time: Time = None
    mapping: dict[str, _Node]
    current_node: str | None = None
    default_model_slug: str = ""
    is_archived: bool = False
    is_starred: bool = False
    pinned_time: Time = None


def is_chat(value: dict[str, Any]) -> bool:
    return "mapping" in value


def convert(
    value: dict[str, Any], omit: Callable[[str], None], path_of: Callable[[str], str]
) -> ChatRecord:
    chat = _Chat.model_validate(value)
    records: dict[str, MessageRecord] = {}
    instructions = ""
    for node_id, node in chat.mapping.items():
        records[node_id] = record = MessageRecord(id=node_id, parent=node.parent, role="hidden")
        if message := node.message:
            record.created_at = message.create_time
            instructions = _instructions(message) or instructions
            if _is_shown(message):
                _fill(record, message, omit, path_of)
                record.model = message.metadata.model_slug or chat.default_model_slug
    _join_results(chat, records)
    # The root's id would not do: in many chats it is "client-created-root".
    first = next((key for key, record in records.items() if record.role != "hidden"), "")
    return ChatRecord(
        id=f"chatgpt:{chat.conversation_id or chat.id or first}",
        title=chat.title,
        created_at=chat.create_time,
        updated_at=chat.update_time,
        instructions=instructions,
        is_pinned=chat.is_starred or bool(chat.pinned_time),
        is_archived=chat.is_archived,
        current=chat.current_node,
        messages=list(records.values()),
    )


def _is_shown(message: _Message) -> bool:
    role = message.author.role
    is_hidden = message.metadata.is_visually_hidden_from_conversation and role != "tool"
    return not (is_hidden or role == "system" or message.content.content_type in _UNSHOWN)


def _instructions(message: _Message) -> str:
    texts = message.metadata.user_context_message_data.values()
    own = filter(None, texts or [message.content.user_profile, message.content.user_instructions])
    return "\n\n".join(own)


def _fill(
    record: MessageRecord,
    message: _Message,
    omit: Callable[[str], None],
    path_of: Callable[[str], str],
) -> None:
    content, role = message.content, message.author.role
    pieces = [p if isinstance(p, str) else p.text for p in content.parts if p is not None]
    text = "\n".join(filter(None, [*pieces, content.text, content.result]))
    media = [part for part in content.parts if isinstance(part, _Media) and not part.text]
    images = [m.asset_pointer.rpartition("//")[2] for m in media if "image" in m.content_type]
    if len(images) < len(media):
        omit(_("A recording. Its transcript is kept, if it had one."))
    if not (text or media or content.thoughts or role == "tool" or "text" in content.content_type):
        omit(_("A message of the kind “%(kind)s”.") % {"kind": content.content_type})

    if role == "user":
        named = dict.fromkeys(images, "") | {a.id: a.name for a in message.metadata.attachments}
        record.role, record.text = "user", text
        record.files = [
            FileRecord(name=name or key, path=path_of(key)) for key, name in named.items()
        ]
        return
    thinking = "\n\n".join(t.content or t.summary for t in content.thoughts)
    if role == "tool":
        part = PartRecord(kind="call", name=message.author.name, result=stored_text(text))
    elif message.recipient != "all":
        part = PartRecord(kind="call", name=message.recipient, arguments=text)
    elif thinking:
        part = PartRecord(kind="thinking", text=thinking)
    else:
        part = PartRecord(kind="text", text=_with_links(text, message.metadata.content_references))
    part.images = images
    if text or thinking or images or message.recipient != "all":
        record.role, record.parts = "assistant", [part]


def _join_results(chat: _Chat, records: dict[str, MessageRecord]) -> None:
    """A call and its result are two messages there, and one part here."""
    child_counts = Counter(node.parent for node in chat.mapping.values())
    roles = {key: node.message.author.role for key, node in chat.mapping.items() if node.message}
    for key, record in records.items():
        parent = record.parent or ""
        is_answer = roles.get(key) == "tool" and roles.get(parent) == "assistant"
        if is_answer and record.parts and child_counts[parent] == 1:
            for call in records[parent].parts:
                if call.kind == "call":
                    call.result, call.images = record.parts[0].result, record.parts[0].images
                    record.parts = []


def _with_links(text: str, references: list[_Reference]) -> str:
    """A reference's `alt` is what ChatGPT itself writes for it when a reply is copied."""
    links = {reference.matched_text: reference.alt for reference in references}
    return _STRAY_MARKS.sub("", _MARKER.sub(lambda marker: links.get(marker[0], ""), text))
