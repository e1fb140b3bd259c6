"""A chat's channel, to which the workers that run or show the chat listen.

    running    a turn runs on the sender
    wanted     the sender shows the chat, and asks for the running reply
    news       that reply, or what is new in it. Sent only once it is wanted
    ended      the turn has ended or waits
    changed    the chat's rows have changed

No message carries authority: a stop or a decision is read from the database.
"""

import asyncio
import contextlib
import time
import uuid
from collections.abc import Callable, Iterator
from uuid import UUID

from conversations.turn import events, hub
from conversations.turn.reply import Reply
from conversations.turn.transcript import Transcript
from conversations.workers.link import Message, Subscriber, link
from conversations.workers.mirror import Mirror, Original

# Long enough for one read of a model's stream to go out as one message.
GATHER_SECONDS = 0.004
# A running turn sends news every second, even if there is none.
SILENT_SECONDS = 3

_channels: dict[UUID, "Channel"] = {}


def start() -> None:
    link.on_tick.append(_tick)


def announce_change(chat_id: UUID) -> None:
    """Have the chat read again by all who show it, and by the worker that runs its turn."""
    hub.publish(chat_id, events.StoredChange())
    _publish(chat_id, "changed")


def mirror_of(chat_id: UUID) -> Mirror | None:
    """The reply that another worker is writing, while news of it keeps coming."""
    channel = _channels.get(chat_id)
    return channel.mirror if channel else None


@contextlib.contextmanager
def following(chat_id: UUID) -> Iterator[None]:
    """Meanwhile, what other workers do to the chat reaches this one's hub."""
    if link.state == "off":
        yield
        return
    channel = _channel_of(chat_id)
    channel.followers += 1
    if channel.followers == 1:
        channel.listen()
    try:
        yield
    finally:
        channel.followers -= 1
        channel.tidy()


class Broadcast:
    """A turn of this worker's, on offer to the others."""

    def __init__(
        self, chat_id: UUID, reply: Reply, transcript: Transcript, on_change: Callable[[], None]
    ) -> None:
        self.on_change = on_change
        self.is_wanted = False
        self._claim = uuid.uuid4().hex
        self._original = Original(reply, transcript)
        self._timer: asyncio.TimerHandle | None = None
        self._channel = channel = _channel_of(chat_id)
        channel.broadcast, channel.mirror = self, None
        channel.listen()

    def notice(self, event: events.Event) -> None:
        if isinstance(event, events.CallChanged):
            self._original.progress[str(event.part.id)] = event.progress
        self.send_soon()

    def start_over(self) -> None:
        self.is_wanted = True
        self._original.start_over()
        self.send_soon()

    def send_soon(self) -> None:
        if self.is_wanted and self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(GATHER_SECONDS, self._send)

    def end(self) -> None:
        self.is_wanted = False
        if self._timer:
            self._timer.cancel()
        _publish(self._channel.chat_id, "ended", claim=self._claim)
        if self._channel.broadcast is self:
            self._channel.broadcast = None
            self._channel.tidy()

    def _send(self) -> None:
        self._timer = None
        if self._original.is_too_big:
            self.end()  # Its followers go on from the database.
            return
        _publish(self._channel.chat_id, "news", claim=self._claim, **self._original.news())


class Channel:
    def __init__(self, chat_id: UUID) -> None:
        self.chat_id = chat_id
        self.followers = 0
        self.broadcast: Broadcast | None = None
        self.mirror: Mirror | None = None

    def listen(self) -> None:
        link.subscribe(_name(self.chat_id), Subscriber(self._hear, self._greet))

    def tidy(self) -> None:
        if not self.followers:
            self.mirror = None
            if not self.broadcast:
                del _channels[self.chat_id]
                link.unsubscribe(_name(self.chat_id))

    def read_again(self) -> None:
        hub.publish(self.chat_id, events.StoredChange())

    def _greet(self) -> None:
        if self.broadcast:
            self.broadcast.is_wanted = False
        _publish(self.chat_id, "running" if self.broadcast else "wanted")

    def _hear(self, _sender: str, message: Message) -> None:
        match message["kind"]:
            case "running" if self.followers:
                _publish(self.chat_id, "wanted")
            case "wanted" if self.broadcast:
                self.broadcast.start_over()
            case "news" if self.followers:
                self._take(message)
            case "ended":
                # After an approval, the turn may be going on elsewhere already.
                if self.mirror and self.mirror.claim == message["claim"]:
                    self.mirror = None
                self.read_again()
            case "changed":
                if self.broadcast:
                    self.broadcast.on_change()
                self.read_again()

    def _take(self, news: Message) -> None:
        if news["number"] == 0:
            self.mirror = Mirror(news["claim"], UUID(news["reply"]))
            self.read_again()
        mirror = self.mirror
        if mirror and (mirror.claim, mirror.next_number) == (news["claim"], news["number"]):
            for event in mirror.take(news):
                hub.publish(self.chat_id, event)
        else:
            _publish(self.chat_id, "wanted")


def _channel_of(chat_id: UUID) -> Channel:
    return _channels.setdefault(chat_id, Channel(chat_id))


def _name(chat_id: UUID) -> str:
    return f"chat:{chat_id}"


def _publish(chat_id: UUID, kind: str, **content: object) -> None:
    link.publish(_name(chat_id), {"kind": kind, **content})


def _tick() -> None:
    heard_since = time.monotonic() - SILENT_SECONDS
    for channel in _channels.values():
        if channel.broadcast:
            channel.broadcast.send_soon()
        if channel.mirror and (link.state == "down" or channel.mirror.heard_at < heard_since):
            channel.mirror = None
            channel.read_again()
