"""How a stored turn is decided on, goes on and is ended from outside.

Each transaction here holds against other processes doing the same.
"""

import uuid
from dataclasses import replace
from typing import Literal
from uuid import UUID

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from conversations import branches, chats
from conversations.finding.index import index_texts
from conversations.models import Consent, Conversation, Message, Turn
from conversations.models.lease import Status
from conversations.turn.stored import briefing, claims
from conversations.turn.stored.claims import Claim, Refused, Sender
from tools import executor
from tools.models import ToolCall
from tools.statements import prepared

Choice = Literal["approve", "always", "decline"]


@transaction.atomic
def resume(
    sender: Sender, chat_id: UUID, model_name: str | None, version: str | None
) -> Claim | None:
    """Retry or Continue the chat's last turn, if it is still in the state that the user saw."""
    turn = _own_last_turn(sender.user, chat_id)
    if version not in (None, version_of(turn)):
        return None
    is_whole = turn.status == Status.DONE and not turn.is_cut_off
    if is_being_written(turn) or turn.status == Status.WAITING or is_whole:
        return None
    failed = turn.status == Status.FAILED
    return replace(_take(sender, turn, model_name), replaces_partial=failed)


@transaction.atomic
def decide(
    sender: Sender, chat_id: UUID, call_id: UUID, choice: Choice
) -> tuple[list[ToolCall], Claim | None]:
    """The calls that this decided, and the turn if this was its round's last decision."""
    turn = _own_last_turn(sender.user, chat_id)
    asked = ToolCall.objects.filter(
        turn_id=turn.pk, status=ToolCall.Status.WAITING, approval=ToolCall.Approval.ASKED
    )
    undecided = {call.pk: call for call in asked}
    call = undecided.get(call_id)
    if call is None:
        return [], None
    decided = [call]
    if choice == "decline":
        call.approval, call.status = ToolCall.Approval.DECLINED, ToolCall.Status.DECLINED
        call.error = f"The user declined this call. {executor.DID_NOT_RUN}"
    else:
        call.approval = ToolCall.Approval.APPROVED
    if choice == "always" and call.may_approve_always and call.tool_id and call.tool_revision:
        Consent.objects.update_or_create(
            {"tool_revision": call.tool_revision}, conversation_id=chat_id, tool_id=call.tool_id
        )
        for other in undecided.values():
            same_tool = other is not call and other.tool_revision == call.tool_revision
            if (
                same_tool
                and other.may_approve_always
                and not executor.is_repeat(other, [], chat_id=chat_id)
            ):
                other.approval = ToolCall.Approval.STANDING
                decided.append(other)
    for each in decided:
        each.decided_at = timezone.now()
        each.save(update_fields=["approval", "status", "error", "decided_at"])
    if len(decided) < len(undecided) or turn.status != Status.WAITING:
        # Tabs in other processes watch this.
        Turn.objects.filter(pk=turn.pk, status=Status.WAITING).update(heartbeat=timezone.now())
        return decided, None
    return decided, _take(sender, turn)


@transaction.atomic
def request_stop(user: User, chat_id: UUID, reply_id: UUID | None = None) -> bool:
    """End a wait, or ask the turn's process to stop it. False if another reply is now last."""
    turn = _own_last_turn(user, chat_id)
    if reply_id not in (None, turn.reply_id):
        return False
    if is_being_written(turn):
        Turn.objects.filter(pk=turn.pk).update(stop_requested=True)
    elif turn.status == Status.WAITING:
        end_wait(turn, ToolCall.Status.STOPPED, "The user stopped the reply.")
    return True


def version_of(turn: Turn) -> str:
    """Names the state in which a turn has ended."""
    return f"{turn.heartbeat.timestamp():.6f}"


def end_wait(turn: Turn, status: ToolCall.Status, reason: str) -> None:
    """End a turn that waits for approval. The caller holds its row."""
    executor.close(ToolCall.objects.filter(turn_id=turn.pk), status, reason)
    turn.status, turn.heartbeat = Status.STOPPED, timezone.now()
    turn.save(update_fields=["status", "heartbeat"])


@transaction.atomic
def interrupt_if_expired(turn: Turn) -> bool:
    changes = {"status": Status.INTERRUPTED, "owner": None, "heartbeat": timezone.now()}
    if not Turn.objects.expired().filter(pk=turn.pk).update(**changes):
        return False
    calls = ToolCall.objects.filter(turn_id=turn.pk)
    executor.close(calls, ToolCall.Status.INTERRUPTED, "The server stopped.")
    index_texts(list(filter(None, [turn.reply.parent_id, turn.reply_id])))
    turn.refresh_from_db(fields=list(changes))
    return True


@transaction.atomic
def show_branch(user: User, chat_id: UUID, message_id: UUID) -> None:
    message = own_chat(user, chat_id).messages.filter(pk=message_id).first()
    if message is None:
        raise Refused(_("There is no such message."))
    if message.is_on_path:
        return
    last = last_turn(chat_id)
    if last and (is_being_written(last) or last.status == Status.WAITING):
        raise Refused(_("Let the reply finish, or stop it, to see another version."))
    leaf = branches.show(message)
    # Tabs in other processes watch this.
    Turn.objects.filter(reply=leaf).update(heartbeat=timezone.now())


@transaction.atomic
def delete(user: User, chat_id: UUID) -> None:
    if chat := locked_chat(user, chat_id):
        last_turn(chat_id)  # Locked, or its worker could add rows while the others are collected.
        chat.delete()


def is_being_written(turn: Turn) -> bool:
    return turn.is_owned and not interrupt_if_expired(turn)


def last_turn(chat_id: UUID) -> Turn | None:
    replies = Message.objects.filter(
        conversation=chat_id, is_on_path=True, role=Message.Role.ASSISTANT
    )
    newest = replies.order_by("-depth").values("pk")[:1]
    return Turn.objects.select_for_update().select_related("reply").filter(reply=newest).first()


def locked_chat(user: User, chat_id: UUID) -> Conversation | None:
    return next(iter(_locked_chats(user.pk, chat_id)), None)


@prepared
def _locked_chats(user_id: int, chat_id: UUID) -> QuerySet[Conversation]:
    # A full lock would deadlock with a turn that holds its own row and adds search entries.
    return chats.chats_of(User(pk=user_id)).select_for_update(no_key=True).filter(pk=chat_id)


def own_chat(user: User, chat_id: UUID) -> Conversation:
    """It stays locked until the transaction ends."""
    if (chat := locked_chat(user, chat_id)) is None:
        raise Refused(_("There is no such chat."))
    return chat


def _own_last_turn(user: User, chat_id: UUID) -> Turn:
    chat = own_chat(user, chat_id)
    if (turn := last_turn(chat_id)) is None:
        raise Refused(_("There is no such chat."))
    turn.conversation = chat
    return turn


def _take(sender: Sender, turn: Turn, model_name: str | None = None) -> Claim:
    brief = briefing.for_chat(sender.user, turn.conversation)
    model = claims.model_for(sender.user, model_name or turn.model_name, brief)
    if model.name != turn.model_name:
        Conversation.objects.filter(pk=turn.conversation_id).update(model_name=model.name)
    turn.status, turn.owner, turn.heartbeat = Status.QUEUED, uuid.uuid4(), timezone.now()
    turn.stop_requested, turn.error, turn.model_name = False, "", model.name
    turn.save()
    return claims.claim(sender, turn, model, brief)
