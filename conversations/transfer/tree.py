"""Any program's tree of messages, made into one in which questions and replies alternate."""

import uuid
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from django.utils.translation import gettext as _

from conversations.transfer.records import ChatRecord, MessageRecord, Unreadable

# Where a reply forks midway, each fork gets a copy of its start. This bounds the copies.
MOST_GROWTH = 4
GROWTH_ALLOWANCE = 10_000_000
ROW_WEIGHT = 500


@dataclass(eq=False)
class Node:
    key: uuid.UUID
    """The same in every export of the chat."""
    record: MessageRecord
    created_at: datetime
    parent: "Node | None" = None
    depth: int = 0
    children: list["Node"] = field(default_factory=list)

    @property
    def is_reply(self) -> bool:
        return self.depth % 2 == 1


class _Run(NamedTuple):
    """The assistant's messages since the last question, as a linked list, newest first."""

    last: MessageRecord
    time: datetime
    before: "_Run | None"


def arrange(chat: ChatRecord, began: datetime, omit: Callable[[str], None]) -> list[Node]:
    """Parents come before their children, and the branch that is shown comes first of all."""
    records = {message.id: message for message in chat.messages}
    children: defaultdict[str | None, list[MessageRecord]] = defaultdict(list)
    for message in sorted(records.values(), key=lambda message: message.created_at or began):
        children[message.parent if message.parent in records else None].append(message)

    tree = _Tree(began, MOST_GROWTH * sum(map(weight, records.values())) + GROWTH_ALLOWANCE)
    reached: set[str] = set()
    shown: Node | None = None
    pending: list[tuple[MessageRecord, Node | None, _Run | None, datetime, bool]]
    pending = [(root, None, None, began, False) for root in reversed(children[None])]
    while pending:
        message, question, run, time, is_current = pending.pop()
        reached.add(message.id)
        time, is_current = message.created_at or time, is_current or message.id == chat.current
        if message.role == "user":
            parent = tree.reply(question, run) if question or run else None
            question, run = tree.add(key_of(message.id), message, time, parent), None
        elif message.role == "assistant":
            run = _Run(message, time, run)
        following = children[message.id]
        if not following:
            end = tree.reply(question, run) if run else question
            # Of several ends below the current message, the newest is the last to come here.
            shown = end if is_current else shown
        pending += [(child, question, run, time, is_current) for child in reversed(following)]

    if lost := len(records) - len(reached):
        omit(_("Messages whose parents form a loop: %(count)d.") % {"count": lost})
    return tree.in_order(shown)


def key_of(source_id: str) -> uuid.UUID:
    try:
        return uuid.UUID(source_id)
    except ValueError:
        return uuid.uuid5(uuid.NAMESPACE_OID, source_id)


class _Tree:
    def __init__(self, began: datetime, room: int) -> None:
        self.began, self.room = began, room
        self.nodes: dict[uuid.UUID, Node] = {}
        self.roots: list[Node] = []

    def add(
        self, key: uuid.UUID, record: MessageRecord, time: datetime, parent: Node | None
    ) -> Node:
        if key in self.nodes:
            raise Unreadable(_("Two of its messages have the same id."))
        self.nodes[key] = node = Node(key, record, time, parent, parent.depth + 1 if parent else 0)
        (parent.children if parent else self.roots).append(node)
        return node

    def reply(self, question: Node | None, run: _Run | None) -> Node:
        """One reply made of the run, or an empty one if there is no run."""
        if run is None:
            assert question
            key = uuid.uuid5(question.key, "no reply")
            empty = MessageRecord(id="", role="assistant")
            return self.nodes.get(key) or self.add(key, empty, question.created_at, question)
        key = key_of(run.last.id)
        if key in self.nodes and self.nodes[key].is_reply:
            return self.nodes[key]
        pieces = []
        while run:
            pieces.append(run.last)
            time, run = run.time, run.before
        self.room -= sum(map(weight, pieces))
        if self.room < 0:
            raise Unreadable(_("Its replies fork too many times."))
        merged = pieces[0]
        if len(pieces) > 1:
            whole = {
                "parts": [part for piece in reversed(pieces) for part in piece.parts],
                "model": next((piece.model for piece in pieces if piece.model), ""),
            }
            merged = merged.model_copy(update=whole)
        return self.add(key, merged, time, question or self._no_question())

    def in_order(self, shown: Node | None) -> list[Node]:
        path = set()
        while shown:
            path.add(shown)
            shown = shown.parent
        ordered = []
        pending = _newest_last(self.roots, path)
        while pending:
            ordered.append(node := pending.pop())
            if not node.is_reply and not node.children:
                self.reply(node, None)
            pending += _newest_last(node.children, path)
        return ordered

    def _no_question(self) -> Node:
        """For a chat that the assistant began."""
        key, empty = key_of("no question"), MessageRecord(id="", role="user")
        return self.nodes.get(key) or self.add(key, empty, self.began, None)


def _newest_last(siblings: list[Node], path: set[Node]) -> list[Node]:
    """The one on the path counts as newest. Ties in time are broken, as time alone orders them."""
    siblings.sort(key=lambda node: node.created_at)
    for earlier, later in pairwise(siblings):
        later.created_at = max(later.created_at, earlier.created_at + timedelta(microseconds=1))
    return sorted(siblings, key=lambda node: node in path)


def weight(message: MessageRecord) -> int:
    """About how much there is to store, in characters."""
    parts = (len(p.text) + len(p.arguments) + len(p.result) + ROW_WEIGHT for p in message.parts)
    return ROW_WEIGHT + len(message.text) + sum(parts)
