"""A turn that this process has taken on, with all that it needs to run."""

from dataclasses import dataclass

from django.contrib.auth.models import User
from django.utils.translation import gettext as _

from conversations import chats
from conversations.attachments import turns
from conversations.models import ChatModel, Turn
from conversations.provisioning.model_list import find_model
from conversations.turn.stored.briefing import Briefing
from conversations.turn.transcript import Transcript, exchanges_of
from tools import executor
from tools.catalog import Entry

# More than any context holds of ordinary messages. It bounds the first turn of a huge chat.
MAX_HISTORY_MESSAGES = 1000


class Refused(Exception):
    """Nothing was changed. The message tells the user why."""


@dataclass(frozen=True)
class Sender:
    """Who is acting, and through what."""

    user: User
    interface: str
    can_ask: bool = True
    time_zone: str = "UTC"


@dataclass(frozen=True)
class Claim:
    sender: Sender
    turn: Turn
    asked: chats.StoredMessage
    model: ChatModel
    transcript: Transcript
    tools: list[Entry]
    kept_to: frozenset[int] | None
    replaces_partial: bool = False
    has_new_question: bool = False


def claim(
    sender: Sender,
    turn: Turn,
    model: ChatModel,
    briefing: Briefing,
    stored: list[chats.StoredMessage] | None = None,
) -> Claim:
    stored = stored or chats.read_messages(
        turn.conversation_id, limit=MAX_HISTORY_MESSAGES, start=turn.history_start
    )
    exchanges = exchanges_of(stored)
    transcript = Transcript(
        exchanges,
        briefing.instructions,
        options=briefing.options,
        picked_tools=turn.picked_tools,
        offered_tools=list(turn.offered_tools),
        history_start=exchanges[0].depth,
    )
    turns.add_to(transcript, stored, briefing.assistant, model)
    tools = executor.current_access(sender.user, briefing.only_tools).usable_entries()
    return Claim(sender, turn, stored[-2], model, transcript, tools, briefing.only_tools)


def model_for(user: User, name: str | None, briefing: Briefing) -> ChatModel:
    """A model that was named must be there, while a preferred one gives way to the default."""
    model = find_model(user, name or briefing.model_name)
    if model is None and name:
        raise Refused(_("The model %s is not available. Pick another.") % name[:100])
    if (model := model or find_model(user, None)) is None:
        raise Refused(_("There is no model to chat with yet. An admin can add one."))
    return model
