"""What this process knows of each server's load and health, and of where each chat is."""

import time
from collections import OrderedDict, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from uuid import UUID

from conversations.backends.queue import ModelQueue
from conversations.models import ModelServer

REST_SECONDS = 30
CHATS_REMEMBERED = 10_000


@dataclass
class Traffic:
    queue: ModelQueue = field(default_factory=ModelQueue)
    rests_until: float = 0
    last_new_chat: float = 0

    @property
    def is_healthy(self) -> bool:
        return time.monotonic() >= self.rests_until

    def rest(self) -> None:
        """For a while, it gets only the requests that no other server can take."""
        self.rests_until = time.monotonic() + REST_SECONDS


at: defaultdict[str, Traffic] = defaultdict(Traffic)
"""By URL."""
_homes: OrderedDict[UUID, str] = OrderedDict()


def choose(servers: Sequence[ModelServer], chat_id: UUID) -> ModelServer:
    """The server that has the chat's prompt in its cache, or else the least busy."""
    home = _homes.pop(chat_id, None)

    def rank(server: ModelServer) -> tuple[bool, bool, float, float]:
        traffic = at[server.url]
        load = len(traffic.queue) / server.concurrency
        return not traffic.is_healthy, server.url != home, load, traffic.last_new_chat

    chosen = min(servers, key=rank)
    if chosen.url != home:
        at[chosen.url].last_new_chat = time.monotonic()
    _homes[chat_id] = chosen.url
    if len(_homes) > CHATS_REMEMBERED:
        _homes.popitem(last=False)
    return chosen
