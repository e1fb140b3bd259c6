"""How chats and messages are recognised again, whichever accounts they have passed through."""

from uuid import UUID

from django.contrib.auth.models import User

from conversations.chats import chats_of
from conversations.models import Conversation
from conversations.transfer.records import OWN_PREFIX
from conversations.transfer.tree import key_of


def exported_id(chat: Conversation) -> str:
    return chat.import_key or f"{OWN_PREFIX}{chat.pk}"


def find_chat(user: User, exported: str) -> Conversation | None:
    if exported.startswith(OWN_PREFIX):
        original = chats_of(user).filter(pk=key_of(exported.removeprefix(OWN_PREFIX))).first()
        if original:
            return original
    # The exclusion lets the database use its index of imported chats.
    return chats_of(user).filter(import_key=exported).exclude(import_key="").order_by().first()


def translated(message: UUID, chat_id: UUID) -> UUID:
    """A message's id in an export from its id in a chat, or the reverse.

    An imported chat gets a new random id, so its messages' ids are new too. Yet every copy of
    the chat exports the same ones, with no table of where each came from.
    """
    return UUID(int=message.int ^ chat_id.int)
