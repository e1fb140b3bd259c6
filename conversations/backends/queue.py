"""The fair, bounded queue in front of a model server.

Workers tell each other their shares of it, and each works out the same order from them. A worker
claims a slot by listing it in its share. Redis hands everyone the shares in one order, so when its
own comes back, the worker has seen every earlier claim, and knows whether the slot is its own.
"""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from django.conf import settings
from django.utils.translation import gettext as _

from conversations.backends.protocol import QueueFull, Waiter
from conversations.workers.link import Link, Message

CHANNEL = "queues"
# A worker repeats its share every second, so one that is silent for this long has died.
SHARE_SECONDS = 6
# Turns a monotonic time into one that other machines can compare with theirs.
EPOCH = time.time() - time.monotonic()


@dataclass(eq=False)
class Ticket:
    waiter: Waiter
    place: int = 0
    claimed_in: int = 0
    """The number of the first message that lists it as being served."""
    admitted: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass(frozen=True)
class Share:
    """One worker's requests."""

    serving: list[int] = field(default_factory=list)
    """Their users."""
    waiting: list[tuple[int, float]] = field(default_factory=list)
    """Their users, and when their turns began."""
    served: list[tuple[int, float]] = field(default_factory=list)
    """Users who have more requests waiting, and when their last one here ended."""


class ModelQueue:
    def __init__(self, url: str, link: Link) -> None:
        self.concurrency = 1
        self.serving: list[Ticket] = []
        self.waiting: list[Ticket] = []
        """Like `serving`, only this worker's."""
        self._url, self._link = url, link
        self._served: dict[int, float] = {}
        self._others: dict[str, Share] = {}
        self._heard_at: dict[str, float] = {}
        self._told, self._messages = Share(), 0

    def __len__(self) -> int:
        """The requests of all workers."""
        return len(self.serving) + self._served_elsewhere() + len(self._users_waiting())

    @contextlib.asynccontextmanager
    async def slot(self, waiter: Waiter, concurrency: int) -> AsyncIterator[None]:
        """Hold one of the server's slots."""
        self.concurrency = concurrency
        if waiter.is_new and len(self) >= concurrency:
            self._check_room(waiter.user)
        ticket = Ticket(waiter)
        self.waiting.append(ticket)
        try:
            self._advance()
            await ticket.admitted.wait()
            waiter.on_place(0)
            yield
        finally:
            (self.serving if ticket.claimed_in else self.waiting).remove(ticket)
            if ticket.admitted.is_set():
                self._served[waiter.user] = EPOCH + time.monotonic()
            self._advance()

    def hear(self, worker: str, message: Message) -> None:
        if worker != self._link.worker:
            self._others[worker] = Share(**message["share"])
            self._heard_at[worker] = time.monotonic()
            self._advance()
        elif self._link.state == "up":
            self._settle_claims(message["number"])

    def refresh(self) -> None:
        """Forget the workers that have died, and remind the others of this one."""
        for worker, heard_at in list(self._heard_at.items()):
            if heard_at < time.monotonic() - SHARE_SECONDS:
                del self._others[worker], self._heard_at[worker]
        self._advance(repeats=True)

    def _check_room(self, user: int) -> None:
        """Nobody may hold more places than are free, so nobody can fill the queue alone."""
        users = self._users_waiting()
        if len(users) >= settings.QUEUE_LIMIT:
            raise QueueFull(_("The model's queue is full. Retry in a moment."))
        if users.count(user) >= settings.QUEUE_LIMIT - len(users):
            raise QueueFull(_("Your share of the model's queue is full. Retry in a moment."))

    def _served_elsewhere(self) -> int:
        return sum(len(share.serving) for share in self._others.values())

    def _users_waiting(self) -> list[int]:
        others = [user for share in self._others.values() for user, _since in share.waiting]
        return [ticket.waiter.user for ticket in self.waiting] + others

    def _share(self) -> Share:
        return Share(
            [ticket.waiter.user for ticket in self.serving],
            [(ticket.waiter.user, EPOCH + ticket.waiter.since) for ticket in self.waiting],
            list(self._served.items()),
        )

    def _advance(self, *, repeats: bool = False) -> None:
        if users := set(self._users_waiting()):
            self._served = {user: at for user, at in self._served.items() if user in users}
            self._move_up()
        else:
            self._served.clear()
        if self._link.state in ("off", "down"):
            for ticket in self.serving:
                ticket.admitted.set()
            return
        share = self._share()
        # A claim can take the place of the same user's last request, and leave the share as it was.
        has_new_claim = any(ticket.claimed_in > self._messages for ticket in self.serving)
        if has_new_claim or share != self._told or (repeats and share != Share()):
            self._told, self._messages = share, self._messages + 1
            told = {"url": self._url, "number": self._messages, "share": vars(share)}
            self._link.publish(CHANNEL, told)

    def _move_up(self) -> None:
        free = max(0, self.concurrency - len(self.serving) - self._served_elsewhere())
        line = _line_up(self._others | {self._link.worker: self._share()})
        tickets, self.waiting = self.waiting, []
        for place, (worker, index) in enumerate(line, 1 - free):
            if worker != self._link.worker:
                continue
            ticket = tickets[index]
            if place <= 0:
                ticket.claimed_in = self._messages + 1
                self.serving.append(ticket)
                continue
            self.waiting.append(ticket)
            if ticket.place != place:
                ticket.place = place
                ticket.waiter.on_place(place)

    def _settle_claims(self, number: int) -> None:
        claims = [t for t in self.serving if not t.admitted.is_set() and t.claimed_in <= number]
        taken = self._served_elsewhere() + sum(t.admitted.is_set() for t in self.serving)
        free = max(0, self.concurrency - taken)
        for ticket in claims[:free]:
            ticket.admitted.set()
        if lost := claims[free:]:
            for ticket in lost:
                ticket.claimed_in = 0
                self.serving.remove(ticket)
            self.waiting += lost
            self._advance()


def _line_up(shares: dict[str, Share]) -> list[tuple[str, int]]:
    """Each waiting request's worker and its index there, in the order of service.

    Everyone's first request comes before anyone's second, and whoever is served goes to the back.
    """
    ahead = Counter(user for share in shares.values() for user in share.serving)
    served = dict(sorted((user, at) for share in shares.values() for user, at in share.served))
    oldest_first = sorted(
        (since, worker, index, user)
        for worker, share in shares.items()
        for index, (user, since) in enumerate(share.waiting)
    )
    ranks = []
    for since, worker, index, user in oldest_first:
        ranks.append((ahead[user], max(since, served.get(user, 0)), worker, index))
        ahead[user] += 1
    return [(worker, index) for _ahead, _since, worker, index in sorted(ranks)]
