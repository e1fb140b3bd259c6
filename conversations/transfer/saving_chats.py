"""Writing an imported chat, in transactions so short that nobody's chat waits for one."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from uuid import UUID
from zoneinfo import available_timezones

from django.db import transaction
from django.utils import timezone
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from conversations.finding.index import index_messages
from conversations.models import Conversation, Message, Part, Turn
from conversations.models.attachments import MessageFile
from conversations.models.lease import Status
from conversations.transfer import tree
from conversations.transfer.destination import Destination, Omit, valid_instructions, valid_options
from conversations.transfer.identity import find_chat, translated
from conversations.transfer.records import ChatRecord, MessageRecord, Unreadable
from conversations.transfer.tree import Node

INTERFACE = "import"
BATCH_WEIGHT = 100_000
# Writers that wait for SQLite's lock only poll for it, so it has to be left free for a while.
REST_SHARE = 0.5

_time_zones = cache(available_timezones)


def save_chat(record: ChatRecord, into: Destination, omit: Omit, notes: list[str]) -> None:
    """Add the chat, or the messages that it lacks. `notes` are reported if anything is added."""
    times = [message.created_at for message in record.messages if message.created_at]
    began = record.created_at or min(times, default=timezone.now())
    nodes = tree.arrange(record, began, notes.append)
    if not nodes:
        raise Unreadable(_("It has no messages."))
    updated = record.updated_at or max(times, default=began)
    if chat := find_chat(into.user, record.id):
        nodes = _missing(chat, nodes, omit)
        if not nodes:
            into.report.unchanged += 1
            return
    is_new = chat is None
    chat = chat or _new_chat(record, nodes, into, omit, began, updated)
    for note in dict.fromkeys(notes):
        omit(note)
    for number, batch in enumerate(_batches(nodes)):
        into.check_in()
        _write(chat, batch, updated, into, omit)
        if number == 0:
            into.report.added += is_new
            into.report.extended += not is_new


def _new_chat(
    record: ChatRecord,
    nodes: list[Node],
    into: Destination,
    omit: Omit,
    began: datetime,
    updated: datetime,
) -> Conversation:
    if record.assistant and record.assistant not in into.assistants:
        omit(_("Its assistant, which is not available here."))
    opening = Truncator(" ".join(nodes[0].record.text[:400].split())).chars(60)
    return Conversation(
        user_id=into.user.pk,
        import_key=record.id,
        title=(" ".join(record.title[:400].split()) or opening or _("Imported chat"))[:200],
        model_name=into.model(record.model),
        assistant_id=into.assistants.get(record.assistant),
        instructions=valid_instructions(record.instructions, omit),
        options=valid_options(record.options, omit),
        folder_id=into.folder(record.folder),
        is_pinned=record.is_pinned,
        is_archived=record.is_archived,
        created_at=began,
        updated_at=updated,
    )


def _missing(chat: Conversation, nodes: list[Node], omit: Omit) -> list[Node]:
    asked = dict(chat.messages.values_list("pk", "text"))
    answered: defaultdict[UUID, str] = defaultdict(str)
    texts = Part.objects.filter(message__conversation=chat, kind=Part.Kind.TEXT)
    for pk, text in texts.values_list("message", "text"):
        answered[pk] += text
    missing, changed = [], 0
    for node in nodes:
        pk = translated(node.key, chat.pk)
        if pk not in asked:
            missing.append(node)
        elif node.is_reply:
            changed += answered[pk] != "".join(
                p.text for p in node.record.parts if p.kind == "text"
            )
        elif node.record.text:
            changed += asked[pk] != node.record.text
    if changed:
        omit(_("Other wordings of messages that are here already: %(count)d.") % {"count": changed})
    return missing


def _batches(nodes: list[Node]) -> Iterator[list[Node]]:
    """Each ends with a reply, so that an import which stops leaves a sound chat."""
    batch, weight = [], 0
    for node in nodes:
        batch.append(node)
        weight += tree.weight(node.record)
        if node.is_reply and weight >= BATCH_WEIGHT:
            yield batch
            batch, weight = [], 0
    if batch:
        yield batch


def _write(
    chat: Conversation, nodes: list[Node], updated: datetime, into: Destination, omit: Omit
) -> None:
    messages, turns, parts, links = [], [], [], []
    for node in nodes:
        messages.append(message := _message(chat, node))
        if node.is_reply:
            turns.append(_turn(chat, message, node.record))
            parts += _parts(message, node.record, omit)
            continue
        stored = dict.fromkeys(into.attach(file, omit) for file in node.record.files)
        links += [MessageFile(attachment_id=pk, message=message) for pk in stored if pk]
        if not message.text and not any(stored):
            message.text = " ".join(f"[{file.name}]" for file in node.record.files)

    with transaction.atomic():
        started = time.monotonic()
        leaf = _take(chat, updated)
        for message in messages:
            # The chat goes on showing its own branch, to its new end.
            message.is_on_path = message.parent_id == leaf
            leaf = message.pk if message.is_on_path else leaf
        Message.objects.bulk_create(messages)
        Turn.objects.bulk_create(turns)
        Part.objects.bulk_create(parts)
        MessageFile.objects.bulk_create(links)
        index_messages([message.pk for message in messages])
    time.sleep((time.monotonic() - started) * REST_SHARE)


def _take(chat: Conversation, updated: datetime) -> UUID | None:
    """Create or lock the chat, and find the end of the branch that it shows."""
    if chat._state.adding:
        chat.save(force_insert=True)
        return None
    row = Conversation.objects.filter(pk=chat.pk)
    if not row.select_for_update().values("pk"):
        raise Unreadable(_("It was deleted here during the import."))
    if Turn.objects.live().filter(conversation=chat).exists():
        raise Unreadable(_("A reply was being written in it. Import again for its new messages."))
    row.filter(updated_at__lt=updated).update(updated_at=updated)
    path = chat.messages.filter(is_on_path=True).order_by("-depth")
    return path.values_list("pk", flat=True).first()


def _message(chat: Conversation, node: Node) -> Message:
    zone = node.record.time_zone
    return Message(
        id=translated(node.key, chat.pk),
        conversation_id=chat.pk,
        parent_id=translated(node.parent.key, chat.pk) if node.parent else None,
        depth=node.depth,
        role=Message.Role.ASSISTANT if node.is_reply else Message.Role.USER,
        text="" if node.is_reply else node.record.text,
        time_zone=zone if zone in _time_zones() else "UTC",
        created_at=node.created_at,
    )


def _turn(chat: Conversation, reply: Message, record: MessageRecord) -> Turn:
    return Turn(
        conversation_id=chat.pk,
        reply_id=reply.pk,
        status=Status.DONE,
        owner=None,
        interface=INTERFACE,
        model_name=record.model[:255],
        rating=record.rating,
        is_cut_off=record.is_cut_off,
        prompt_tokens=record.prompt_tokens,
        reply_tokens=record.reply_tokens,
        usage=record.usage.model_dump() if record.usage else {},
        created_at=reply.created_at,
        # A recent one would be taken for a turn that another process is writing.
        heartbeat=min(reply.created_at, timezone.now()),
    )


def _parts(reply: Message, record: MessageRecord, omit: Omit) -> list[Part]:
    contents: list[tuple[str, str]] = []
    for part in record.parts:
        if part.kind == "call":
            call = part.model_dump(include={"name", "arguments", "result"})
            contents.append((Part.Kind.IMPORTED_CALL, json.dumps(call, ensure_ascii=False)))
        else:
            contents.append((part.kind, part.text))
        if part.images:
            omit(_("Files or images that a reply made: %(count)d.") % {"count": len(part.images)})
            contents.append((Part.Kind.NOTICE, _("An image was here. It was not imported.")))
    # Texts of one round are joined with nothing between them, so each gets its own.
    rows, round_ = [], 0
    for position, (kind, text) in enumerate(contents):
        rows.append(
            Part(message_id=reply.pk, position=position, round=round_, kind=kind, text=text)
        )
        round_ += kind == Part.Kind.TEXT
    return rows
