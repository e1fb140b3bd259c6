"""How a turn begins: with a new message, an edited one, or a reply written again.

Each public function is one transaction, and gives None if its message was stored before.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from conversations import branches, chats
from conversations.attachments import turns
from conversations.attachments.refusals import BadFile
from conversations.finding.index import index_new_title
from conversations.models import Attachment, ChatModel, Conversation, Message, Turn
from conversations.models.lease import Status
from conversations.turn.stored import briefing, claims, transitions
from conversations.turn.stored.claims import Claim, Refused, Sender
from tools import statements
from tools.models import ToolCall
from tools.storable import storable

MAX_MESSAGE_CHARACTERS = 200_000


@dataclass(frozen=True)
class Setup:
    """What a chat starts with."""

    assistant_id: UUID | None = None
    instructions: str = ""
    options: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Draft:
    id: UUID
    text: str
    model_name: str | None = None
    picked_tools: Sequence[str] = ()
    attachments: Sequence[UUID] = ()
    replaces: UUID | None = None
    """The message of which it is an edit."""
    setup: Setup = field(default_factory=Setup)


@transaction.atomic
def begin(sender: Sender, chat_id: UUID, draft: Draft) -> Claim | None:
    """Store a message and its turn, in a new chat if the id is new."""
    chat = transitions.locked_chat(sender.user, chat_id)
    if _is_stored(draft.id, chat):
        return None
    original = _own_message(chat, draft.replaces, Message.Role.USER) if draft.replaces else None
    files = [file.pk for file in original.attachments.all()] if original else draft.attachments
    text = _checked(draft.text, may_be_empty=bool(files))
    chat = chat or _unsaved_chat(sender, chat_id, text or _file_name(sender, files), draft.setup)
    is_new = chat._state.adding
    brief = briefing.for_chat(sender.user, chat)
    model = claims.model_for(sender.user, draft.model_name or chat.model_name, brief)
    earlier = None if is_new else _make_way(chat, original)
    _save(chat, model)
    question = Message(
        pk=draft.id,
        conversation=chat,
        parent_id=earlier.reply_id if earlier else None,
        depth=earlier.reply.depth + 1 if earlier else 0,
        role=Message.Role.USER,
        text=text,
        time_zone=_known_zone(brief.time_zone or sender.time_zone),
    )
    statements.insert([question])
    try:
        turns.attach(sender.user, question, files, model)
    except BadFile as error:
        raise Refused(str(error)) from error
    turn = Turn(picked_tools=list(draft.picked_tools), is_regenerated=bool(original))
    _add_reply(Message(parent=question), turn, sender, model, earlier)
    fresh = [chats.StoredMessage(question, [], None), chats.StoredMessage(turn.reply, [], turn)]
    claim = claims.claim(sender, turn, model, brief, None if earlier or files else fresh)
    return replace(claim, has_new_question=True)


@transaction.atomic
def regenerate(
    sender: Sender, chat_id: UUID, new_id: UUID, reply_id: UUID, model_name: str | None
) -> Claim | None:
    chat = transitions.own_chat(sender.user, chat_id)
    if _is_stored(new_id, chat):
        return None
    original = _own_message(chat, reply_id, Message.Role.ASSISTANT)
    brief = briefing.for_chat(sender.user, chat)
    model = claims.model_for(sender.user, model_name or chat.model_name, brief)
    earlier = _make_way(chat, original)
    _save(chat, model)
    turn = Turn(picked_tools=original.turn.picked_tools, is_regenerated=True)
    _add_reply(Message(pk=new_id, parent=original.parent), turn, sender, model, earlier)
    return claims.claim(sender, turn, model, brief)


def _checked(text: str, *, may_be_empty: bool) -> str:
    text = storable(text).strip("\r\n").rstrip()
    if not (text or may_be_empty):
        raise Refused(_("The message is empty."))
    if len(text) > MAX_MESSAGE_CHARACTERS:
        most = f"{MAX_MESSAGE_CHARACTERS:,}"
        raise Refused(_("A message can have at most %s characters.") % most)
    return text


def _is_stored(message_id: UUID, chat: Conversation | None) -> bool:
    stored_in = _chat_with(message_id)
    if stored_in and (chat is None or stored_in != [chat.pk]):
        raise Refused(_("That message belongs to another chat."))
    return bool(stored_in)


@statements.prepared
def _chat_with(message_id: UUID) -> QuerySet[Message, UUID]:
    return Message.objects.filter(pk=message_id).values_list("conversation", flat=True)


@statements.prepared
def _owner_of(chat_id: UUID) -> QuerySet[Conversation, int]:
    return Conversation.objects.filter(pk=chat_id).values_list("user", flat=True)


def _own_message(chat: Conversation | None, message_id: UUID, role: Message.Role) -> Message:
    found = chat and chat.messages.filter(pk=message_id, role=role, is_on_path=True).first()
    if not found:
        raise Refused(_("That message is not on the branch that the chat shows now."))
    return found


def _file_name(sender: Sender, files: Sequence[UUID]) -> str:
    first = Attachment.objects.filter(user=sender.user.pk, pk__in=files).first()
    return first.name if first else ""


def _unsaved_chat(sender: Sender, chat_id: UUID, text: str, setup: Setup) -> Conversation:
    if _owner_of(chat_id):
        raise Refused(_("There is no such chat."))
    if setup.assistant_id and not briefing.usable_assistant(sender.user, setup.assistant_id):
        raise Refused(_("That assistant was deleted, or is no longer shared with you."))
    title = Truncator(" ".join(text[:400].split())).chars(60)[:200]
    return Conversation(pk=chat_id, user_id=sender.user.pk, title=title, **vars(setup))


def _save(chat: Conversation, model: ChatModel) -> None:
    changes = {"model_name": model.name, "updated_at": timezone.now(), "is_archived": False}
    vars(chat).update(changes)
    if chat._state.adding:
        statements.insert([chat])
        index_new_title(chat)
    else:
        statements.update(Conversation, {"id": chat.pk}, changes)


def _make_way(chat: Conversation, original: Message | None) -> Turn | None:
    """End any wait, take the original off the path, and give the last turn that stays on it."""
    last = transitions.last_turn(chat.pk)
    if last and transitions.is_being_written(last):
        raise Refused(_("A reply is still being written. Wait for it, or stop it."))
    if last and last.status == Status.WAITING:
        transitions.end_wait(last, ToolCall.Status.EXPIRED, "The user went on without answering.")
    if original is None:
        return last
    branches.leave_path(chat.pk, original.depth)
    return transitions.last_turn(chat.pk)


def _add_reply(
    reply: Message, turn: Turn, sender: Sender, model: ChatModel, earlier: Turn | None
) -> None:
    assert reply.parent
    reply.conversation = turn.conversation = reply.parent.conversation
    reply.depth, reply.role = reply.parent.depth + 1, Message.Role.ASSISTANT
    statements.insert([reply])
    turn.reply, turn.model_name, turn.interface = reply, model.name, sender.interface
    if earlier:
        turn.offered_tools = earlier.offered_tools
        turn.history_start = earlier.history_start if earlier.model_name == model.name else 0
    statements.insert([turn])


def _known_zone(name: str) -> str:
    try:
        return ZoneInfo(name[:64]).key
    except (LookupError, ValueError, OSError):
        return "UTC"
