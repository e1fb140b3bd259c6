"""Keeping the search index up to date. Deleting needs nothing: entries go with their chat."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from uuid import UUID

from django.apps import apps as current_apps
from django.apps.registry import Apps
from django.db import transaction

from conversations.finding.terms import fold, owned, terms_of
from conversations.models import Conversation, Message, Part, SearchEntry, Turn
from tools import statements

BATCH_SIZE = 500
# A `tsvector` holds 1 MB. Pieces overlap by more than a query's length.
PIECE_CHARACTERS = 50_000
OVERLAP_CHARACTERS = 500


def index_new_title(chat: Conversation) -> None:
    statements.insert(
        SearchEntry(conversation_id=chat.pk, written_at=chat.updated_at, terms=terms)
        for terms in _pieces(chat.title, chat.user_id)
    )


def index_reply(turn: Turn, parts: Sequence[Part], new_question: Message | None) -> None:
    """At the end of a turn, from what it has in memory. Its lease keeps other writers out.

    A reply to a new question has no entries yet, so most turns need one statement.
    """
    texts = {turn.reply: "\n".join(part.text for part in parts if part.kind == Part.Kind.TEXT)}
    if new_question:
        texts[new_question] = new_question.text
    else:
        SearchEntry.objects.filter(message=turn.reply_id).delete()
    chat = turn.conversation
    statements.insert(
        SearchEntry(
            conversation_id=chat.pk,
            message_id=message.pk,
            written_at=message.created_at,
            terms=terms,
        )
        for message, text in texts.items()
        for terms in _pieces(text, chat.user_id)
    )


def index_messages(message_ids: Collection[UUID], apps: Apps = current_apps) -> None:
    """Index these messages as they now stand, and their chats' titles.

    A migration passes its own `apps`.
    """
    messages = apps.get_model("conversations", "Message").objects
    for batch in _batches(message_ids):
        with transaction.atomic():
            chat_ids = messages.filter(pk__in=batch).values_list("conversation", flat=True)
            # First, since it locks the chats against another writer of the same entries.
            index_titles(set(chat_ids), apps)
            index_texts(batch, apps)


def index_texts(message_ids: Collection[UUID], apps: Apps = current_apps) -> None:
    """A few stored messages, in a transaction that has locked their chats or their turn."""
    wanted = apps.get_model("conversations", "Message").objects.filter(pk__in=message_ids)
    entry = apps.get_model("conversations", "SearchEntry")
    texts = texts_of(message_ids, apps)
    facts = wanted.values_list("pk", "conversation", "conversation__user", "created_at")
    entry.objects.filter(message__in=message_ids).delete()
    entry.objects.bulk_create(
        entry(conversation_id=chat_id, message_id=pk, written_at=time, terms=terms)
        for pk, chat_id, user_id, time in facts
        for terms in _pieces(texts[pk], user_id)
    )


def index_titles(chat_ids: Collection[UUID], apps: Apps = current_apps) -> None:
    chats = apps.get_model("conversations", "Conversation").objects
    entry = apps.get_model("conversations", "SearchEntry")
    for batch in _batches(chat_ids):
        with transaction.atomic():
            locked = chats.filter(pk__in=batch).order_by("pk").select_for_update(no_key=True)
            facts = list(locked.values_list("pk", "user", "updated_at", "title"))
            entry.objects.filter(conversation__in=batch, message=None).delete()
            entry.objects.bulk_create(
                entry(conversation_id=pk, written_at=time, terms=terms)
                for pk, user_id, time, title in facts
                for terms in _pieces(title, user_id)
            )


def texts_of(message_ids: Collection[UUID], apps: Apps = current_apps) -> defaultdict[UUID, str]:
    """What is searched: a user's words and a reply's, but not its thinking or its calls."""
    messages = apps.get_model("conversations", "Message").objects.filter(pk__in=message_ids)
    parts = apps.get_model("conversations", "Part").objects.filter(message__in=message_ids)
    texts = defaultdict(str, messages.values_list("pk", "text"))
    for pk, text in parts.filter(kind="text").values_list("message", "text"):
        texts[pk] += f"\n{text}"
    return texts


def _batches(ids: Collection[UUID]) -> Iterator[list[UUID]]:
    listed = list(ids)
    return (listed[start : start + BATCH_SIZE] for start in range(0, len(listed), BATCH_SIZE))


def _pieces(text: str, user_id: int) -> Iterator[str]:
    folded = fold(text)
    for start in range(0, len(folded), PIECE_CHARACTERS):
        if terms := terms_of(folded[start : start + PIECE_CHARACTERS + OVERLAP_CHARACTERS]):
            yield " ".join(owned(term, user_id) for term in terms)
