"""A user's stored chats. Every interface finds and reads them here."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import F, QuerySet
from django.utils import timezone

from conversations.models import Attachment, Conversation, Message, Part, Turn
from tools import executor
from tools.models import ToolCall


@dataclass(frozen=True)
class StoredMessage:
    message: Message
    parts: list[Part]
    turn: Turn | None
    attachments: Sequence[Attachment] = ()


def chats_of(user: User) -> QuerySet[Conversation]:
    """The access rule: a chat belongs to its owner alone."""
    return Conversation.objects.filter(user=user.pk)


def read_messages(
    chat_id: UUID, *, limit: int, start: int = 0, before: int | None = None
) -> list[StoredMessage]:
    """The path's last `limit` messages with a depth from `start` up to `before`, oldest first."""
    found = Message.objects.filter(conversation=chat_id, depth__gte=start, is_on_path=True)
    if before is not None:
        found = found.filter(depth__lt=before)
    return _with_content(list(found.select_related("turn").order_by("-depth")[:limit])[::-1])


def read_up_to(last: Message, *, limit: int) -> list[StoredMessage]:
    """The same for a few messages of any branch."""
    messages = [last]
    while len(messages) < limit and (parent := messages[0].parent):
        messages.insert(0, parent)
    return _with_content(messages)


def _with_content(messages: list[Message]) -> list[StoredMessage]:
    parts = read_parts([m.pk for m in messages if m.role == Message.Role.ASSISTANT])
    files = _read_attachments([m.pk for m in messages if m.role == Message.Role.USER])
    return [StoredMessage(m, parts[m.pk], getattr(m, "turn", None), files[m.pk]) for m in messages]


def read_parts(message_ids: list[UUID]) -> defaultdict[UUID, list[Part]]:
    parts = defaultdict(list)
    for part in Part.objects.filter(message__in=message_ids).select_related("call"):
        parts[part.message_id].append(part)
    return parts


def _read_attachments(message_ids: list[UUID]) -> defaultdict[UUID, list[Attachment]]:
    files: defaultdict[UUID, list[Attachment]] = defaultdict(list)
    found = Attachment.objects.filter(messages__in=message_ids).annotate(message=F("messages"))
    for file in found:
        files[file.message].append(file)
    return files


def text_of(parts: Iterable[Part]) -> str:
    """A reply's Markdown, without its thinking, calls and notices."""
    return "\n\n".join(part.text.strip() for part in parts if part.kind == Part.Kind.TEXT)


def let_calls_expire(instance: Conversation, **_: object) -> None:
    """Before a chat is deleted, by whatever route: its calls stay in the log for a while."""
    calls = ToolCall.objects.filter(chat_id=instance.pk)
    executor.close(calls, ToolCall.Status.STOPPED, "The chat was deleted.")
    calls.filter(expires_at=None).update(expires_at=timezone.now() + executor.retention())
