"""This worker's connection to Redis. Nothing fails for want of it, and it mends itself."""

import asyncio
import contextlib
import json
import logging
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from django.conf import settings

if TYPE_CHECKING:
    from redis.asyncio import Redis
    from redis.asyncio.client import PubSub

logger = logging.getLogger(__name__)

Message = dict[str, Any]

TICK_SECONDS = 1
# A Redis that hangs closes no connection.
SILENT_TICKS = 3
RETRY_SECONDS = 0.5
# Time for the other workers to say what they are doing.
JOIN_SECONDS = 0.2
RECALL_SECONDS = 0.25


@dataclass(frozen=True)
class Subscriber:
    on_message: Callable[[str, Message], None]
    """Is given the sender too. All workers get a channel's messages in the same order."""
    on_ready: Callable[[], None] = lambda: None
    """Called whenever messages begin to arrive, so again after an outage."""
    hears_itself: bool = False


class Link:
    def __init__(self) -> None:
        self.worker = uuid.uuid4().hex
        self.state: Literal["off", "joining", "up", "down"] = "off"
        self.on_tick: list[Callable[[], None]] = []
        """Called every second, and when the state changes."""
        self._subscribers: dict[str, Subscriber] = {}
        self._client: Redis | None = None
        self._prefix = ""
        self._changed_channels: set[str] = set()
        self._outbox: list[tuple[str, ...]] = []
        self._silent_ticks = 0

    def start(self) -> None:
        self.state = "joining"
        self._has_mail, self._all_sent = asyncio.Event(), asyncio.Event()
        self.subscribe(self.worker, Subscriber(lambda *_: None))
        self._tasks = [asyncio.create_task(self._stay_up()), asyncio.create_task(self._tick())]

    async def stop(self) -> None:
        if self._client:
            self._wake_writer()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._all_sent.wait(), TICK_SECONDS)
        # More than once, if need be: see _is_cancelled.
        while running := [task for task in self._tasks if task.cancel()]:
            await asyncio.wait(running, timeout=RETRY_SECONDS)
        self._enter("off")
        self._subscribers.clear()
        self.on_tick.clear()

    def subscribe(self, channel: str, subscriber: Subscriber) -> None:
        self._subscribers[channel] = subscriber
        self._note_change(channel)

    def unsubscribe(self, channel: str) -> None:
        self._subscribers.pop(channel, None)
        self._note_change(channel)

    def publish(self, channel: str, message: Message) -> None:
        if self._client:
            text = json.dumps(message, separators=(",", ":"), default=str)
            self._outbox.append(("PUBLISH", self._prefix + channel, f"{self.worker} {text}"))
            self._wake_writer()

    def remember(self, key: str, value: str, seconds: int) -> None:
        if self._client:
            self._outbox.append(("SET", self._prefix + key, value, "EX", str(seconds)))
            self._wake_writer()

    async def recall(self, key: str) -> str | None:
        if self._client:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(RECALL_SECONDS):
                    # Shielded, or a Stop could be lost: see _is_cancelled.
                    return await asyncio.shield(_get(self._client, self._prefix + key))
        return None

    def _note_change(self, channel: str) -> None:
        if self._client:
            self._changed_channels.add(channel)
            self._wake_writer()

    def _wake_writer(self) -> None:
        self._all_sent.clear()
        self._has_mail.set()

    async def _stay_up(self) -> None:
        while True:
            try:
                await self._connect()
            except* Exception as failure:
                if self.state != "down":
                    cause = failure.exceptions[0]
                    logger.warning("Redis is out of reach; chats go on without it: %s", cause)
                    self._enter("down")
            await asyncio.sleep(RETRY_SECONDS)

    async def _connect(self) -> None:
        """Serve until the connection fails."""
        from redis.asyncio import Redis

        patience = SILENT_TICKS * TICK_SECONDS
        client = Redis.from_url(
            settings.REDIS_URL,
            decode_responses=True,
            socket_timeout=patience,
            socket_connect_timeout=patience,
        )
        # Channels, unlike keys, are common to all the numbered databases of a Redis.
        self._prefix = f"callboard:{client.connection_pool.connection_kwargs.get('db', 0)}:"
        async with client, client.pubsub() as channels:
            await channels.subscribe(self._prefix + self.worker)
            self._client, self._outbox, self._silent_ticks = client, [], 0
            self._changed_channels = set(self._subscribers)
            self._wake_writer()
            try:
                async with asyncio.TaskGroup() as group:
                    group.create_task(self._read(channels))
                    group.create_task(self._write(client, channels))
                    await self._check_pulse()
            finally:
                self._client = None

    async def _check_pulse(self) -> None:
        await asyncio.sleep(JOIN_SECONDS)
        if self.state == "down":
            logger.warning("Redis is back.")
        self._enter("up")
        while self._silent_ticks < SILENT_TICKS:
            self._silent_ticks += 1
            self.publish(self.worker, {})
            await asyncio.sleep(TICK_SECONDS)
        raise TimeoutError("It has stopped delivering messages.")

    async def _write(self, client: "Redis", channels: "PubSub") -> None:
        while not _is_cancelled() and await self._has_mail.wait():
            self._has_mail.clear()
            changed, self._changed_channels = self._changed_channels, set()
            commands, self._outbox = self._outbox, []
            wanted = {name for name in changed if name in self._subscribers}
            if wanted:
                await channels.subscribe(*(self._prefix + name for name in wanted))
            if unwanted := changed - wanted:
                await channels.unsubscribe(*(self._prefix + name for name in unwanted))
            batch = client.pipeline(transaction=False)
            for command in commands:
                batch.execute_command(*command)
            # A Redis that is out of memory refuses keys, but still carries messages.
            await batch.execute(raise_on_error=False)
            if not self._has_mail.is_set():
                self._all_sent.set()

    async def _read(self, channels: "PubSub") -> None:
        async for received in channels.listen():
            if _is_cancelled():
                return
            self._silent_ticks = 0
            if subscriber := self._subscribers.get(received["channel"].removeprefix(self._prefix)):
                _guarded(self._deliver, subscriber, received)

    def _deliver(self, subscriber: Subscriber, received: dict[str, Any]) -> None:
        if received["type"] == "subscribe":
            subscriber.on_ready()
        elif received["type"] == "message":
            sender, _, text = received["data"].partition(" ")
            if subscriber.hears_itself or sender != self.worker:
                subscriber.on_message(sender, json.loads(text))

    async def _tick(self) -> None:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            self._enter(self.state)

    def _enter(self, state: Literal["off", "joining", "up", "down"]) -> None:
        self.state = state
        for callback in self.on_tick:
            _guarded(callback)


async def _get(client: "Redis", key: str) -> str | None:
    from redis import RedisError

    try:
        value = await client.get(key)
    except (RedisError, OSError):
        return None
    return value if isinstance(value, str) else None


def _is_cancelled() -> bool:
    """redis-py sends through `wait_for`, which on Python 3.11 can swallow a cancellation."""
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0


def _guarded(callback: Callable[..., None], *arguments: object) -> None:
    try:
        callback(*arguments)
    except Exception:
        logger.exception("News from another worker could not be handled")


link = Link()
