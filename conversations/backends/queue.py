"""The fair, bounded queue in front of a model server."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from django.conf import settings
from django.utils.translation import gettext as _

from conversations.backends.protocol import BackendError, Waiter


@dataclass(eq=False)
class Ticket:
    waiter: Waiter
    place: int = 0
    admitted: asyncio.Event = field(default_factory=asyncio.Event)


class ModelQueue:
    def __init__(self) -> None:
        self.concurrency = 1
        self.serving: list[Ticket] = []
        self.waiting: list[Ticket] = []

    def __len__(self) -> int:
        return len(self.serving) + len(self.waiting)

    @contextlib.asynccontextmanager
    async def slot(self, waiter: Waiter, concurrency: int) -> AsyncIterator[None]:
        """Hold one of the server's slots."""
        if waiter.is_new and self.waiting and len(self.waiting) >= settings.QUEUE_LIMIT:
            raise BackendError(_("The model's queue is full. Retry in a moment."))
        self.concurrency = concurrency
        ticket = Ticket(waiter)
        self.waiting.append(ticket)
        try:
            self._advance()
            await ticket.admitted.wait()
            waiter.on_place(0)
            yield
        finally:
            (self.serving if ticket.admitted.is_set() else self.waiting).remove(ticket)
            self._advance(just_served=waiter.user if ticket.admitted.is_set() else None)

    def _advance(self, just_served: int | None = None) -> None:
        # Everyone's first request comes before anyone's second.
        ahead = Counter([just_served, *(ticket.waiter.user for ticket in self.serving)])
        rank = {}
        for ticket in sorted(self.waiting, key=lambda ticket: ticket.waiter.since):
            rank[ticket] = (ahead[ticket.waiter.user], ticket.waiter.since)
            ahead[ticket.waiter.user] += 1
        self.waiting.sort(key=rank.__getitem__)
        while self.waiting and len(self.serving) < self.concurrency:
            self.serving.append(self.waiting.pop(0))
            self.serving[-1].admitted.set()
        for place, ticket in enumerate(self.waiting, 1):
            if ticket.place != place:
                ticket.place = place
                ticket.waiter.on_place(place)
