"""The turns that this process runs. Each belongs to the server, not to a socket."""

import asyncio
import contextvars
import logging
from datetime import datetime
from uuid import UUID

from django.db import Error
from django.utils.translation import gettext as _

from conversations.backends.protocol import BackendError
from conversations.backends.routing import backend_for
from conversations.models.lease import HEARTBEAT_SECONDS, Status
from conversations.turn import events, hub
from conversations.turn.loop import TurnLoop
from conversations.turn.reply import Reply
from conversations.turn.store import ChatStore, LeaseLost, StopRequested
from conversations.turn.stored.claims import Claim
from conversations.workers.link import link
from conversations.workers.relay import Broadcast

logger = logging.getLogger(__name__)

active: dict[UUID, "ActiveTurn"] = {}
"""By chat. Reading one and starting to listen, with no `await` between, leaves no gap."""
recently_ended: dict[UUID, datetime] = {}
"""By chat, the last heartbeat that its watchers have seen. Housekeeping empties it."""


class ActiveTurn:
    def __init__(self, claim: Claim) -> None:
        self.turn, self.asked, self.question = claim.turn, claim.asked, claim.asked.message
        self.chat_id = claim.turn.conversation_id
        parts = claim.transcript.exchanges[-1].parts
        self.reply = Reply(claim.turn.reply_id, parts, self._emit)
        self.transcript = claim.transcript
        self._store = ChatStore(claim, self.reply)
        backend = backend_for(claim.model, self.chat_id)
        self._loop = TurnLoop(claim.transcript, claim.model, backend, self._store, self.reply)
        if claim.replaces_partial:
            self._loop.replace_partial_reply()
        self._cancelled_as: Status | None = None
        self._work: asyncio.Task[Status] | None = None
        self._beat_is_due = asyncio.Event()
        self._broadcast: Broadcast | None = None
        if link.state != "off":
            beat_now = self._beat_is_due.set
            self._broadcast = Broadcast(self.chat_id, self.reply, self.transcript, beat_now)
        # A context of its own, or the task would hold on to the request that started it.
        self.task = asyncio.create_task(self._run(), context=contextvars.Context())
        active[self.chat_id] = self
        self.reply.emit(events.TurnBegan(self.turn, self.question, parts))

    def cancel(self, status: Status) -> None:
        if self._cancelled_as is None:
            self._cancelled_as = status
            if self._work:
                self._work.cancel()

    def _emit(self, event: events.Event) -> None:
        hub.publish(self.chat_id, event)
        if self._broadcast:
            self._broadcast.notice(event)

    async def _run(self) -> None:
        last: events.Event = events.StoredChange()
        try:
            while not await self._store.end(*await self._work_until_paused()):
                pass
            last = events.TurnEnded(self.turn, self.reply.parts)
            recently_ended[self.chat_id] = self.turn.heartbeat
        except LeaseLost:
            pass
        except Error:
            logger.exception("Could not store the end of a turn; it will show as interrupted")
        finally:
            if self._broadcast:
                self._broadcast.end()
            if active.get(self.chat_id) is self:
                del active[self.chat_id]
                self.reply.emit(last)

    async def _work_until_paused(self) -> tuple[Status, str]:
        if self._cancelled_as:
            return self._cancelled_as, ""
        work = self._work = asyncio.create_task(self._loop.run())
        work.add_done_callback(lambda _: self._beat_is_due.set())
        try:
            while not work.done():
                timer = work.get_loop().call_later(HEARTBEAT_SECONDS, self._beat_is_due.set)
                await self._beat_is_due.wait()
                timer.cancel()
                self._beat_is_due.clear()
                if not work.done():
                    await self._beat()
        finally:
            work.cancel()
        if work.cancelled():
            return self._cancelled_as or Status.INTERRUPTED, ""
        try:
            return work.result(), ""
        except LeaseLost:
            raise
        except StopRequested:
            return Status.STOPPED, ""
        except BackendError as error:
            return Status.FAILED, str(error)
        except Exception:
            logger.exception("A turn failed")
            return Status.FAILED, _("Something went wrong on the server. Its log has the details.")

    async def _beat(self) -> None:
        try:
            if await self._store.beat():
                self.cancel(Status.STOPPED)
        except Error:
            logger.exception("Could not save a reply; the next heartbeat tries again")


async def interrupt_all() -> None:
    turns = list(active.values())
    for turn in turns:
        turn.cancel(Status.INTERRUPTED)
    await asyncio.gather(*(turn.task for turn in turns))
