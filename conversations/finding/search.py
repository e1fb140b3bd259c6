"""Searching one's own chats."""

from collections import Counter
from dataclasses import dataclass, field
from typing import cast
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
# The most candidates that one request checks, since all of them may be false.
LOOK_AHEAD = 500

Match = tuple[Conversation, list[Stretch]]
Checked = dict[Candidate, Match | None]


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
    if not query.prefixes:
        return Results([], None)
    found = candidates(user.pk, query.prefixes, chat_id=chat_id, offset=offset, limit=LOOK_AHEAD)
    checked: Checked = {}
    while True:
        taken, crowded, used = _page(found, PAGE_SIZE if chat_id else MESSAGES_PER_CHAT, checked)
        if not (unchecked := [candidate for candidate in taken if candidate not in checked]):
            break
        checked |= _check(user, query, unchecked)
    chats: dict[UUID, FoundChat] = {}
    for candidate in taken:
        chat, shown = cast(Match, checked[candidate])
        if chat.pk not in chats:
            chats[chat.pk] = FoundChat(chat, highlighted(chat.title, query), chat.pk in crowded)
        if candidate.message_id:
            chats[chat.pk].snippets[candidate.message_id] = shown
    return Results(list(chats.values()), None if used == len(found) < LOOK_AHEAD else offset + used)


def _page(
    found: list[Candidate], per_chat: int, checked: Checked
) -> tuple[list[Candidate], set[UUID], int]:
    """Those to show, the chats that had more, and how many candidates that took."""
    taken: list[Candidate] = []
    counts: Counter[UUID] = Counter()
    used = 0
    while used < len(found) and len(taken) < PAGE_SIZE:
        candidate = found[used]
        used += 1
        if checked.get(candidate, True):
            counts[candidate.chat_id] += bool(candidate.message_id)
            if counts[candidate.chat_id] <= per_chat:
                taken.append(candidate)
    return taken, {chat_id for chat_id, count in counts.items() if count > per_chat}, used


def _check(user: User, query: Query, unchecked: list[Candidate]) -> Checked:
    """The index knows that a phrase's pieces are there, but not that they are together."""
    chats = chats_of(user).in_bulk({candidate.chat_id for candidate in unchecked})
    texts = texts_of([candidate.message_id for candidate in unchecked if candidate.message_id])
    checked: Checked = dict.fromkeys(unchecked)
    for candidate in unchecked:
        if chat := chats.get(candidate.chat_id):
            message_id = candidate.message_id
            shown = snippet(texts[message_id].strip(), query) if message_id else []
            if shown or (not message_id and query.matches(fold(chat.title))):
                checked[candidate] = chat, shown
    return checked
