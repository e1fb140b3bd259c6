"""Each server's load and health, and where each chat is. Health is this process's own view."""

import time
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from conversations.backends.queue import CHANNEL, ModelQueue
from conversations.models import ModelServer
from conversations.workers.link import Message, Subscriber, link

REST_SECONDS = 30
CHATS_REMEMBERED = 10_000
HOME_SECONDS = 6 * 3600


@dataclass
class Traffic:
    queue: ModelQueue
    rests_until: float = 0
    last_new_chat: float = 0

    @property
    def is_healthy(self) -> bool:
        return time.monotonic() >= self.rests_until

    def rest(self) -> None:
        """For a while, it gets only the requests that no other server can take."""
        self.rests_until = time.monotonic() + REST_SECONDS


class ByUrl(dict[str, Traffic]):
    def __missing__(self, url: str) -> Traffic:
        return self.setdefault(url, Traffic(ModelQueue(url, link)))


at = ByUrl()
_homes: OrderedDict[UUID, str] = OrderedDict()


def choose(servers: Sequence[ModelServer], chat_id: UUID) -> ModelServer:
    """The server that has the chat's prompt in its cache, or else the least busy."""
    home = _homes.pop(chat_id, None)

    def rank(server: ModelServer) -> tuple[bool, bool, float, float]:
        traffic = at[server.address]
        load = len(traffic.queue) / server.concurrency
        return not traffic.is_healthy, server.address != home, load, traffic.last_new_chat

    chosen = min(servers, key=rank)
    if chosen.address != home:
        at[chosen.address].last_new_chat = time.monotonic()
    _settle(chat_id, chosen.address)
    return chosen


async def recall_home(chat_id: UUID) -> None:
    """The chat's last request may have gone through another worker."""
    if url := await link.recall(f"home:{chat_id}"):
        _settle(chat_id, url)


def share_home(chat_id: UUID) -> None:
    link.remember(f"home:{chat_id}", _homes[chat_id], HOME_SECONDS)


def share_queues() -> None:
    link.subscribe(CHANNEL, Subscriber(_hear, lambda: link.publish(CHANNEL, {}), hears_itself=True))
    link.on_tick.append(_refresh)


def _settle(chat_id: UUID, url: str) -> None:
    _homes[chat_id] = url
    if len(_homes) > CHATS_REMEMBERED:
        _homes.popitem(last=False)


def _hear(worker: str, message: Message) -> None:
    if message:
        at[message["url"]].queue.hear(worker, message)
    else:  # A worker has joined, and knows nothing yet.
        _refresh()


def _refresh() -> None:
    for traffic in at.values():
        traffic.queue.refresh()
