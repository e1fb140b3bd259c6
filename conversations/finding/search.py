"""Searching one's own chats."""

from collections import Counter
from dataclasses import dataclass, field
from uuid import UUID

from django.contrib.auth.models import User

from conversations.chats import chats_of
from conversations.finding.index import texts_of
from conversations.finding.matching import Candidate, candidates
from conversations.finding.snippets import Stretch, highlighted, snippet
from conversations.finding.terms import Query, fold
from conversations.models import Conversation

PAGE_SIZE = 20
# So that one long chat does not crowd out the rest.
MESSAGES_PER_CHAT = 3
LOOK_AHEAD = 500


@dataclass(frozen=True)
class FoundChat:
    chat: Conversation
    title: list[Stretch]
    has_more: bool
    snippets: dict[UUID, list[Stretch]] = field(default_factory=dict)


@dataclass(frozen=True)
class Results:
    chats: list[FoundChat]
    next_offset: int | None


def search(user: User, text: str, *, chat_id: UUID | None = None, offset: int = 0) -> Results:
    """A page of matches, by chat. With `chat_id`, only that chat's, and none is left out."""
    query = Query(text)
    results = Results([], offset if query.prefixes else None)
    while not results.chats and (start := results.next_offset) is not None:
        found = candidates(user.pk, query.prefixes, chat_id=chat_id, offset=start, limit=LOOK_AHEAD)
        taken, crowded, used = _page(found, PAGE_SIZE if chat_id else MESSAGES_PER_CHAT)
        is_last = used == len(found) < LOOK_AHEAD
        chats = _checked(user, query, taken, crowded)
        results = Results(chats, None if is_last else start + used)
    return results


def _page(found: list[Candidate], per_chat: int) -> tuple[list[Candidate], set[UUID], int]:
    """Those to show, the chats that had more, and how many candidates that took."""
    taken: list[Candidate] = []
    counts: Counter[UUID] = Counter()
    used = 0
    while used < len(found) and len(taken) < PAGE_SIZE:
        candidate = found[used]
        counts[candidate.chat_id] += bool(candidate.message_id)
        if counts[candidate.chat_id] <= per_chat:
            taken.append(candidate)
        used += 1
    return taken, {chat_id for chat_id, count in counts.items() if count > per_chat}, used


def _checked(
    user: User, query: Query, taken: list[Candidate], crowded: set[UUID]
) -> list[FoundChat]:
    """The index knows that a phrase's pieces are there, but not that they are together."""
    chats = chats_of(user).in_bulk({candidate.chat_id for candidate in taken})
    texts = texts_of([candidate.message_id for candidate in taken if candidate.message_id])
    found: dict[UUID, FoundChat] = {}
    for chat_id, message_id in taken:
        if (chat := chats.get(chat_id)) is None:
            continue
        shown = snippet(texts[message_id].strip(), query) if message_id else []
        if shown or (not message_id and query.matches(fold(chat.title))):
            if chat_id not in found:
                title = highlighted(chat.title, query)
                found[chat_id] = FoundChat(chat, title, has_more=chat_id in crowded)
            if message_id:
                found[chat_id].snippets[message_id] = shown
    return list(found.values())
