"""A chat's messages form a tree, of which it shows one path."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from uuid import UUID

from django.db.models import Q

from conversations.models import Message

# Well below the number of variables that a statement may have.
BATCH = 500


@dataclass(frozen=True)
class Versions:
    """A message's place among those written instead of it."""

    number: int
    count: int
    previous: UUID | None
    next: UUID | None


def leave_path(chat_id: UUID, depth: int) -> None:
    """Make room for another message at this depth."""
    later = Message.objects.filter(conversation=chat_id, depth__gte=depth, is_on_path=True)
    later.update(is_on_path=False)


def show(message: Message) -> UUID:
    """Make the path go through the message and on to the newest reply below it, and give that."""
    parents = _parents_off_path(message.conversation_id)
    below = {message.pk: (message.created_at, message.depth)}
    later = Message.objects.filter(conversation=message.conversation_id, depth__gt=message.depth)
    for pk, parent, created_at, depth in later.order_by("depth").values_list(
        "pk", "parent", "created_at", "depth"
    ):
        if parent in below:
            # Imported times can run backwards, and a path must end at a leaf.
            below[pk] = max(created_at, below[parent][0]), depth
    leaf = max(below, key=below.__getitem__)
    joining = _ancestry(leaf, parents)
    leave_path(message.conversation_id, below[leaf][1] + 1 - len(joining))
    ids = iter(joining)
    while batch := list(islice(ids, BATCH)):
        Message.objects.filter(pk__in=batch).update(is_on_path=True)
    return leaf


def fork_depth(chat_id: UUID, message_id: UUID) -> int | None:
    """Where the path parts from the one that led to the message. None if it does not."""
    found = Message.objects.filter(conversation=chat_id, pk=message_id, is_on_path=False)
    depth = found.values_list("depth", flat=True).first()
    if depth is None:
        return None
    return depth + 1 - len(_ancestry(message_id, _parents_off_path(chat_id)))


def first_depth_left_since(chat_id: UUID, since: datetime) -> int | None:
    """Where the first message lies that was written after that time and is now off the path."""
    left = Message.objects.filter(conversation=chat_id, is_on_path=False, created_at__gt=since)
    return left.order_by("depth").values_list("depth", flat=True).first()


def versions_of(messages: Sequence[Message]) -> dict[UUID, Versions]:
    """For those of a path's messages that have others."""
    if not messages:
        return {}
    is_sibling = Q(parent__in=[message.parent_id for message in messages if message.parent_id])
    if messages[0].parent_id is None:
        is_sibling |= Q(conversation=messages[0].conversation_id, depth=0)
    families: defaultdict[UUID | None, list[UUID]] = defaultdict(list)
    siblings = Message.objects.filter(is_sibling).order_by("created_at", "pk")
    for pk, parent in siblings.values_list("pk", "parent"):
        families[parent].append(pk)
    versions = {}
    for message in messages:
        if len(family := families[message.parent_id]) > 1:
            place = family.index(message.pk)
            padded = [None, *family, None]
            versions[message.pk] = Versions(place + 1, len(family), *padded[place : place + 3 : 2])
    return versions


def _parents_off_path(chat_id: UUID) -> dict[UUID, UUID | None]:
    others = Message.objects.filter(conversation=chat_id, is_on_path=False)
    return dict(others.values_list("pk", "parent"))


def _ancestry(message_id: UUID | None, parents: dict[UUID, UUID | None]) -> list[UUID]:
    found = []
    while message_id and message_id in parents:
        found.append(message_id)
        message_id = parents[message_id]
    return found
