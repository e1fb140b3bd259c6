"""The turns that this process runs. Each belongs to the server, not to a socket."""

import asyncio
import contextvars
import logging
from datetime import datetime
from functools import partial
from uuid import UUID

from django.db import DatabaseError
from django.utils.translation import gettext as _

from conversations.backends.protocol import BackendError
from conversations.backends.routing import backend_for
from conversations.models.lease import HEARTBEAT_SECONDS, Status
from conversations.turn import events, hub
from conversations.turn.claims import Claim
from conversations.turn.loop import TurnLoop
from conversations.turn.reply import Reply
from conversations.turn.store import ChatStore, LeaseLost, StopRequested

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
        self.reply = Reply(claim.turn.reply_id, parts, partial(hub.publish, self.chat_id))
        self.transcript = claim.transcript
        self._store = ChatStore(claim, self.reply)
        backend = backend_for(claim.model, self.chat_id)
        self._loop = TurnLoop(claim.transcript, claim.model, backend, self._store, self.reply)
        if claim.replaces_partial:
            self._loop.replace_partial_reply()
        self._cancelled_as: Status | None = None
        self._work: asyncio.Task[Status] | None = None
        # A context of its own, or the task would hold on to the request that started it.
        self.task = asyncio.create_task(self._run(), context=contextvars.Context())
        active[self.chat_id] = self
        self.reply.emit(events.TurnBegan(self.turn, self.question, parts))

    def cancel(self, status: Status) -> None:
        if self._cancelled_as is None:
            self._cancelled_as = status
            if self._work:
                self._work.cancel()

    async def _run(self) -> None:
        last: events.Event = events.StoredChange()
        try:
            while not await self._store.end(*await self._work_until_paused()):
                pass
            last = events.TurnEnded(self.turn, self.reply.parts)
            recently_ended[self.chat_id] = self.turn.heartbeat
        except LeaseLost:
            pass
        except DatabaseError:
            logger.exception("Could not store the end of a turn; it will show as interrupted")
        finally:
            if active.get(self.chat_id) is self:
                del active[self.chat_id]
                self.reply.emit(last)

    async def _work_until_paused(self) -> tuple[Status, str]:
        if self._cancelled_as:
            return self._cancelled_as, ""
        work = self._work = asyncio.create_task(self._loop.run())
        try:
            while not (await asyncio.wait([work], timeout=HEARTBEAT_SECONDS))[0]:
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
        except DatabaseError:
            logger.exception("Could not save a reply; the next heartbeat tries again")


async def interrupt_all() -> None:
    turns = list(active.values())
    for turn in turns:
        turn.cancel(Status.INTERRUPTED)
    await asyncio.gather(*(turn.task for turn in turns))
