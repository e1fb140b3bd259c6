"""An account with more files than one import takes is exported as several archives."""

from collections import Counter
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from django.contrib.auth.models import User

from conversations.models import Attachment
from conversations.transfer import limits


class Span(NamedTuple):
    """When a part's chats began. Unlike a part's number, it holds when other chats are deleted."""

    since: datetime | None = None
    before: datetime | None = None


def spans(user: User) -> list[Span]:
    own = Attachment.objects.filter(user=user.pk).order_by()
    # The first part has the assistants' documents.
    used = sum(own.exclude(assistant=None).values_list("size", flat=True))
    sent = own.values_list("messages__conversation__created_at", "pk", "size").distinct()
    sizes: Counter[datetime] = Counter()
    for began, _pk, size in sent:
        if began:
            sizes[began] += size
    cuts: list[datetime | None] = [None]
    for began, size in sorted(sizes.items()):
        if used and used + size > limits.PART_BYTES:
            cuts.append(began)
            used = 0
        used += size
    return [Span(*ends) for ends in pairwise([*cuts, None])]
