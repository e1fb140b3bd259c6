"""This process's sockets: how many each user has, and ending those whose session has ended.

An idle socket reads nothing, and the sign-out may come through another process. So one task asks
the database about them all.
"""

import asyncio
import contextlib
import contextvars
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from django.contrib.auth.models import AnonymousUser, User
from django.contrib.sessions.models import Session
from django.db import Error
from django.utils import timezone

from conversations.database import in_database
from conversations.web import frames
from conversations.web.feed import Closed

MOST_PER_USER = 2000
CHECK_SECONDS = 3
# Replies are saved between batches, on the same thread.
BATCH = 500

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class OpenSocket:
    user_id: int
    password_hash: str = field(repr=False)
    session_key: str = field(repr=False)
    close: Callable[[int], None]


_by_user: dict[int, set[OpenSocket]] = {}
_checking: asyncio.Task[None]


@contextlib.contextmanager
def watched(
    user: User | AnonymousUser, session_key: str | None, close: Callable[[int], None]
) -> Iterator[None]:
    """Raises Closed if the socket may not stay."""
    global _checking
    if not (isinstance(user, User) and session_key):
        raise Closed(frames.SIGNED_OUT)
    if len(_by_user.get(user.pk, ())) >= MOST_PER_USER:
        raise Closed(frames.TOO_MANY_SOCKETS)
    if not _by_user:
        _checking = asyncio.create_task(_keep_checking(), context=contextvars.Context())
    own = _by_user.setdefault(user.pk, set())
    own.add(socket := OpenSocket(user.pk, user.password, session_key, close))
    try:
        yield
    finally:
        own.remove(socket)
        if not own:
            del _by_user[user.pk]
        if not _by_user:
            _checking.cancel()


def ended(sockets: Sequence[OpenSocket]) -> list[OpenSocket]:
    sessions = Session.objects.filter(
        pk__in={each.session_key for each in sockets}, expire_date__gt=timezone.now()
    )
    users = User.objects.filter(pk__in={each.user_id for each in sockets}, is_active=True)
    keys = set(sessions.values_list("pk", flat=True))
    hashes = dict(users.values_list("pk", "password"))
    return [
        each
        for each in sockets
        if each.session_key not in keys or hashes.get(each.user_id) != each.password_hash
    ]


async def _keep_checking() -> None:
    while True:
        await asyncio.sleep(CHECK_SECONDS)
        sockets = [each for own in _by_user.values() for each in own]
        try:
            for start in range(0, len(sockets), BATCH):
                for socket in await in_database(ended, sockets[start : start + BATCH]):
                    socket.close(frames.SIGNED_OUT)
        except Error as error:
            logger.warning("Sessions could not be checked (%s)", type(error).__name__)
