"""This process's sockets: how many each user has, and ending those whose session has ended.

An idle socket reads nothing, and the sign-out may come through another process. So one task asks
the database about them all.
"""

import asyncio
import contextlib
import contextvars
import logging
from collections.abc import Callable, Iterator

from django.db import Error

from conversations.database import in_database
from conversations.web.live import frames
from conversations.web.live.frames import Closed
from conversations.web.live.sign_ins import SignIn, users_of

MOST_PER_USER = 2000
CHECK_SECONDS = 3
# Replies are saved between batches, on the same thread.
BATCH = 500

logger = logging.getLogger(__name__)


Close = Callable[[int], None]

_by_user: dict[int, dict[Close, SignIn]] = {}
_checking: asyncio.Task[None]


@contextlib.contextmanager
def watched(sign_in: SignIn, close: Close) -> Iterator[None]:
    """Raises Closed if the socket may not stay."""
    global _checking
    if len(_by_user.get(sign_in.user_id, ())) >= MOST_PER_USER:
        raise Closed(frames.TOO_MANY_SOCKETS)
    if not _by_user:
        _checking = asyncio.create_task(_keep_checking(), context=contextvars.Context())
    own = _by_user.setdefault(sign_in.user_id, {})
    own[close] = sign_in
    try:
        yield
    finally:
        del own[close]
        if not own:
            del _by_user[sign_in.user_id]
        if not _by_user:
            _checking.cancel()


async def _keep_checking() -> None:
    while True:
        await asyncio.sleep(CHECK_SECONDS)
        sign_ins = list({each for own in _by_user.values() for each in own.values()})
        try:
            for start in range(0, len(sign_ins), BATCH):
                batch = set(sign_ins[start : start + BATCH])
                for ended in batch - (await in_database(users_of, batch)).keys():
                    _close_all(ended)
        except Error as error:
            logger.warning("Sessions could not be checked (%s)", type(error).__name__)


def _close_all(ended: SignIn) -> None:
    for close, sign_in in _by_user.get(ended.user_id, {}).items():
        if sign_in == ended:
            close(frames.SIGNED_OUT)
