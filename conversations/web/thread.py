"""Stretches of a chat's path, as the templates see them. Only a few pages are read at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from uuid import UUID

from conversations import branches, chats
from conversations.branches import Versions
from conversations.chats import StoredMessage
from conversations.models import Message
from conversations.web.replies import ShownReply

# How many messages a chat opens with, and how many more each scroll loads.
PAGE_SIZE = 12


@dataclass(frozen=True)
class Question:
    template = "chat/question.html"

    stored: StoredMessage
    versions: Versions | None = None

    @property
    def id(self) -> UUID:
        return self.stored.message.pk

    @property
    def depth(self) -> int:
        return self.stored.message.depth


@dataclass(frozen=True)
class Gap:
    """Messages that load once they are scrolled to."""

    template = "chat/gap.html"

    depth: int
    before: int


Shown = Question | ShownReply


def read_end(chat_id: UUID, start: int = 0, around: int | None = None) -> list[Shown]:
    """The last page from `start` on, and before it the page that begins at `around`."""
    shown = read_page(chat_id, start)
    if shown and around is not None and around < shown[0].depth:
        return read_page(chat_id, around, min(around + PAGE_SIZE, shown[0].depth)) + shown
    return shown


def read_page(chat_id: UUID, start: int, before: int | None = None) -> list[Shown]:
    stored = chats.read_messages(chat_id, limit=PAGE_SIZE, start=start, before=before)
    versions = branches.versions_of([each.message for each in stored])
    return [
        Question(each, versions.get(each.message.pk))
        if each.message.role == Message.Role.USER
        else ShownReply.stored(each, versions.get(each.message.pk))
        for each in stored
    ]


def with_gaps(shown: list[Shown], start: int = 0, before: int = 0) -> Iterator[Shown | Gap]:
    for message in shown:
        if message.depth > start:
            yield Gap(start, message.depth)
        yield message
        start = message.depth + 1
    if shown and before > start:
        yield Gap(start, before)
