"""The sidebar's lists. A chat is in exactly one, and each has an index of its own."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from conversations.chats import chats_of
from conversations.models import Conversation

PAGE_SIZE = 30

_ORDINARY = Q(is_archived=False, is_pinned=False)
NAMED_LISTS = {
    "chats": _ORDINARY & Q(folder=None),
    "pinned": Q(is_archived=False, is_pinned=True),
    "archive": Q(is_archived=True),
}


@dataclass(frozen=True)
class Page:
    list_name: str | UUID
    rows: list[Conversation]
    has_more: bool


def listed(user: User, list_name: str | UUID) -> QuerySet[Conversation]:
    """A folder's list is named by the folder's id."""
    rule = NAMED_LISTS[list_name] if isinstance(list_name, str) else _ORDINARY & Q(folder=list_name)
    return chats_of(user).filter(rule).order_by("-updated_at", "-pk")


def page(user: User, list_name: str | UUID, after: tuple[datetime, UUID] | None = None) -> Page:
    found = listed(user, list_name).defer("instructions", "options")
    if after:
        time, last_id = after
        found = found.filter(updated_at__lte=time).exclude(updated_at=time, pk__gte=last_id)
    rows = list(found[: PAGE_SIZE + 1])
    return Page(list_name, rows[:PAGE_SIZE], has_more=len(rows) > PAGE_SIZE)
