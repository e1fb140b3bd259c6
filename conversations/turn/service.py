"""What a user can do to a chat. Each function checks that the chat is theirs, or raises Refused.

They return as soon as the change is stored; what follows arrives as events, through the hub.
"""

import asyncio
from uuid import UUID

from django.contrib.auth.models import User

from conversations import draining
from conversations.database import in_database
from conversations.models.lease import Status
from conversations.turn import runner, warming
from conversations.turn.runner import ActiveTurn
from conversations.turn.stored import beginning, transitions
from conversations.turn.stored.beginning import Draft, Setup
from conversations.turn.stored.claims import Refused, Sender
from conversations.turn.stored.transitions import Choice
from conversations.workers.relay import announce_change

__all__ = ["Choice", "Draft", "Refused", "Sender", "Setup"]


async def send(sender: Sender, chat_id: UUID, draft: Draft) -> ActiveTurn | None:
    """Store a message and start its turn. None if the message had arrived before."""
    _refuse_if_draining()
    claim = await in_database(beginning.begin, sender, chat_id, draft)
    return ActiveTurn(claim) if claim else None


async def regenerate(
    sender: Sender, chat_id: UUID, new_id: UUID, reply_id: UUID, model_name: str | None = None
) -> ActiveTurn | None:
    """Write another reply beside this one."""
    _refuse_if_draining()
    claim = await in_database(beginning.regenerate, sender, chat_id, new_id, reply_id, model_name)
    return ActiveTurn(claim) if claim else None


async def show_branch(user: User, chat_id: UUID, message_id: UUID) -> None:
    await in_database(transitions.show_branch, user, chat_id, message_id)
    announce_change(chat_id)


async def resume(
    sender: Sender, chat_id: UUID, model_name: str | None = None, version: str | None = None
) -> ActiveTurn | None:
    """Retry a failed turn, or continue one that was stopped, interrupted or cut off."""
    _refuse_if_draining()
    claim = await in_database(transitions.resume, sender, chat_id, model_name, version)
    return ActiveTurn(claim) if claim else None


async def decide(sender: Sender, chat_id: UUID, call_id: UUID, choice: Choice) -> ActiveTurn | None:
    """Answer a request for approval. A call that is already decided stays as it is."""
    if chat_id not in runner.active:
        _refuse_if_draining()
    decided, claim = await in_database(transitions.decide, sender, chat_id, call_id, choice)
    if claim:
        return ActiveTurn(claim)
    if running := runner.active.get(chat_id):
        for call in decided:
            running.reply.call_changed(call)
    elif decided:
        announce_change(chat_id)
    return None


async def stop(user: User, chat_id: UUID, reply_id: UUID | None = None) -> None:
    if not await in_database(transitions.request_stop, user, chat_id, reply_id):
        return
    if running := runner.active.get(chat_id):
        running.cancel(Status.STOPPED)
        await asyncio.wait([running.task])
    else:
        announce_change(chat_id)


async def warm_up(user: User, chat_id: UUID, model_name: str | None) -> None:
    """The user is typing: load their model meanwhile, if the server has nothing else to do."""
    warming.start(user, chat_id, model_name)


async def delete(user: User, chat_id: UUID) -> None:
    await stop(user, chat_id)
    await in_database(transitions.delete, user, chat_id)
    announce_change(chat_id)


def _refuse_if_draining() -> None:
    if draining.is_draining():
        raise Refused(str(draining.REFUSAL))
