"""A stored chat as records and as JSON, a few messages at a time."""

import json
from collections.abc import Iterator
from typing import Any
from uuid import UUID

from conversations.chats import read_parts
from conversations.models import Attachment, Conversation, Message, Part
from conversations.transfer.identity import exported_id, translated
from conversations.transfer.records import (
    VERSION,
    ChatRecord,
    FileRecord,
    MessageRecord,
    PartRecord,
    Record,
    UsageRecord,
)
from tools.models import ToolCall

# Few, since one call's result can be millions of characters.
BATCH_MESSAGES = 20


class Files:
    """Names a chat's files. An archive also gives them places."""

    def attachment(self, attachment: Attachment) -> FileRecord:
        return FileRecord(name=attachment.name)

    def images(self, call: ToolCall) -> list[str]:
        return [""] * call.image_count


def chat_json(chat: Conversation, files: Files) -> Iterator[str]:
    """One line."""
    listed = list(chat.messages.order_by("depth", "created_at").values_list("pk", "is_on_path"))
    leaf = next((pk for pk, is_on_path in reversed(listed) if is_on_path), None)
    head = ChatRecord(
        id=exported_id(chat),
        title=chat.title,
        created_at=chat.created_at,
        updated_at=chat.updated_at,
        model=chat.model_name,
        assistant=str(chat.assistant_id or ""),
        instructions=chat.instructions,
        options=chat.options,
        folder=chat.folder.name if chat.folder else "",
        is_pinned=chat.is_pinned,
        is_archived=chat.is_archived,
        current=str(translated(leaf, chat.pk)) if leaf else None,
    )
    yield json.dumps(labelled(head, head.format), ensure_ascii=False)[:-1] + ', "messages": ['
    for position, (message, parts) in enumerate(read([pk for pk, _ in listed])):
        record = message_record(message, parts, files)
        yield ("," if position else "") + record.model_dump_json(exclude_defaults=True)
    yield "]}\n"


def labelled(record: Record, format_name: str) -> dict[str, Any]:
    fields = record.model_dump(mode="json", exclude_defaults=True)
    return {"format": format_name, "version": VERSION} | fields


def path_ids(chat: Conversation) -> list[UUID]:
    return list(
        chat.messages.filter(is_on_path=True).order_by("depth").values_list("pk", flat=True)
    )


def read(ids: list[UUID]) -> Iterator[tuple[Message, list[Part]]]:
    """In the order given. No query stays open while a slow download is sent."""
    for start in range(0, len(ids), BATCH_MESSAGES):
        batch = ids[start : start + BATCH_MESSAGES]
        found = Message.objects.select_related("turn").prefetch_related("attachments")
        messages, parts = found.in_bulk(batch), read_parts(batch)
        yield from ((messages[pk], parts[pk]) for pk in batch if pk in messages)


def message_record(message: Message, parts: list[Part], files: Files) -> MessageRecord:
    chat_id = message.conversation_id
    record = MessageRecord(
        id=str(translated(message.pk, chat_id)),
        parent=str(translated(message.parent_id, chat_id)) if message.parent_id else None,
        role="user" if message.role == Message.Role.USER else "assistant",
        created_at=message.created_at,
        time_zone=message.time_zone,
        text=message.text,
        files=[files.attachment(attachment) for attachment in message.attachments.all()],
        parts=[part_record(part, files) for part in parts],
    )
    if turn := getattr(message, "turn", None):
        record.model, record.rating = turn.model_name, turn.rating
        record.is_cut_off = turn.is_cut_off
        record.prompt_tokens, record.reply_tokens = turn.prompt_tokens, turn.reply_tokens
        # Unchecked, so that one odd figure can't break off a download.
        record.usage = UsageRecord.model_construct(**turn.usage) if turn.usage else None
        if turn.error:
            record.parts.append(PartRecord(kind="notice", text=turn.error))
    return record


def part_record(part: Part, files: Files) -> PartRecord:
    if call := part.call:
        return PartRecord(
            kind="call",
            name=call.tool_name or call.sent_name,
            arguments=call.arguments or call.sent_arguments,
            result="" if call.is_open else call.outcome,
            images=files.images(call),
        )
    if part.kind == Part.Kind.IMPORTED_CALL:
        return PartRecord(kind="call", **json.loads(part.text))
    return PartRecord.model_validate({"kind": part.kind, "text": part.text})
