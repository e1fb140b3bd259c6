"""Where a turn keeps what happens. The loop knows only the protocol."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Protocol, TypeVar
from uuid import UUID
from zoneinfo import ZoneInfo

from django.db import Error, transaction
from django.db.models import QuerySet

from conversations import chats
from conversations.database import in_database, persistently
from conversations.finding.index import index_reply
from conversations.models import Consent, Part, Turn
from conversations.models.lease import Status
from conversations.turn.reply import Reply
from conversations.turn.stored.claims import Claim
from tools import executor, running, statements
from tools.catalog import Entry
from tools.executor import Caller, Cleared
from tools.models import ToolCall

Result = TypeVar("Result")

ENDED_BY = {
    Status.STOPPED: (ToolCall.Status.STOPPED, "The user stopped the reply."),
    Status.INTERRUPTED: (ToolCall.Status.INTERRUPTED, "The server stopped."),
    Status.FAILED: (ToolCall.Status.INTERRUPTED, "The reply failed."),
}


class Store(Protocol):
    caller: Caller
    tools: list[Entry]
    """What the user may use, as last read."""

    async def record(self, calls: Sequence[ToolCall], offered: Sequence[str]) -> list[Cleared]:
        """Judge and keep a round's calls, and give those that may start."""

    async def release(self, approved: Sequence[ToolCall]) -> list[Cleared]: ...

    async def run(self, cleared: Cleared, caller: Caller, progress: Callable[[str], None]) -> None:
        """Give the call its outcome, and keep that."""


class LeaseLost(Exception):
    """The turn was deleted, or given up for dead, so this process may no longer write to it."""


class StopRequested(Exception):
    pass


async def run_and_keep(cleared: Cleared, caller: Caller, progress: Callable[[str], None]) -> None:
    await running.run(cleared, caller, progress)
    # Shielded, so that Stop can't turn a known outcome into an unknown one.
    await asyncio.shield(persistently(lambda: in_database(executor.finish, cleared)))


@statements.prepared
def _stop_requests(turn_id: UUID) -> QuerySet[Turn, bool]:
    return Turn.objects.filter(pk=turn_id).values_list("stop_requested", flat=True)


class ChatStore:
    """The rows of a stored chat. Every write is conditional on the turn's lease."""

    def __init__(self, claim: Claim, reply: Reply) -> None:
        self.turn, self.transcript, self.reply = claim.turn, claim.transcript, reply
        self.tools = claim.tools
        self._new_question = claim.asked.message if claim.has_new_question else None
        self.caller = Caller(
            user=claim.sender.user,
            model=claim.model.name,
            interface=claim.sender.interface,
            timezone=ZoneInfo(claim.asked.message.time_zone),
            can_ask=claim.sender.can_ask,
            chat_id=claim.turn.conversation_id,
            turn_id=claim.turn.pk,
            consented=self._consented,
            messages=[exchange.question for exchange in claim.transcript.exchanges],
            kept_to=claim.kept_to,
            asks_for_every_action=claim.turn.is_regenerated,
        )
        self._saved: dict[str, object] = {}
        self._stored_tokens = (self.turn.prompt_tokens, self.turn.reply_tokens)

    async def record(self, calls: Sequence[ToolCall], offered: Sequence[str]) -> list[Cleared]:
        parts = [part for part in self.reply.parts if part.call in calls]

        def admit() -> list[Cleared]:
            self._heed_stop()
            access = executor.current_access(self.caller.user, self.caller.kept_to)
            self.tools = access.usable_entries()
            cleared = executor.admit(self.caller, access, calls, offered)
            statements.insert(parts)
            return cleared

        return await self._write(admit)

    async def release(self, approved: Sequence[ToolCall]) -> list[Cleared]:
        def release() -> list[Cleared]:
            self._heed_stop()
            return executor.release(self.caller, approved)

        return await self._write(release)

    async def run(self, cleared: Cleared, caller: Caller, progress: Callable[[str], None]) -> None:
        await run_and_keep(cleared, caller, progress)

    async def beat(self) -> bool:
        """Save the reply so far, and say whether someone has asked to stop it."""
        asked = [call.pk for call in self.reply.calls if call.awaits_decision]

        def look() -> tuple[bool, list[ToolCall]]:
            calls = list(self._calls().filter(pk__in=asked)) if asked else []
            return self._is_asked_to_stop(), [call for call in calls if not call.awaits_decision]

        is_asked_to_stop, decided_elsewhere = await self._write(look)
        for call in decided_elsewhere:
            if any(own == call and own.awaits_decision for own in self.reply.calls):
                self.reply.call_changed(call)
        return is_asked_to_stop

    async def end(self, status: Status, error: str = "") -> bool:
        """Give up the lease. False if there is nothing to wait for after all."""

        def give_up() -> tuple[bool, list[Part] | None]:
            nonlocal status
            if status == Status.WAITING and self._is_asked_to_stop():
                status = Status.STOPPED
            if status in ENDED_BY:
                executor.close(self._calls(), *ENDED_BY[status])
            ends = status != Status.WAITING or self._has_undecided_calls()
            if ends:
                self.turn.write(status=status, error=error, owner=None)
                index_reply(self.turn, self.reply.parts, self._new_question)
            if status == Status.DONE:
                return ends, None
            # Others may have decided calls, and calls that were only requested are gone.
            return ends, chats.read_parts([self.turn.reply_id])[self.turn.reply_id]

        ends, parts = await persistently(lambda: self._write(give_up))
        if parts is not None:
            self.reply.parts[:] = parts
        return ends

    async def _write(self, work: Callable[[], Result]) -> Result:
        """Renew the lease, save what is new in the reply and do the work, all or nothing."""
        reply = self.reply
        unsaved, removed = list(reply.unsaved.values()), reply.removed
        reply.unsaved, reply.removed = {}, []
        changes = {
            "status": Status.QUEUED if reply.is_queued else Status.RUNNING,
            "offered_tools": list(self.transcript.offered_tools),
            "hint": self.transcript.exchanges[-1].hint,
            "history_start": self.transcript.history_start,
            "prompt_tokens": self._stored_tokens[0] + reply.prompt_tokens,
            "reply_tokens": self._stored_tokens[1] + reply.reply_tokens,
            "usage": asdict(reply.usage) if reply.usage else self.turn.usage,
            "is_cut_off": reply.is_cut_off,
        }

        changes = {name: new for name, new in changes.items() if self._saved.get(name) != new}

        def write() -> Result:
            owner = self.turn.owner
            try:
                with transaction.atomic():
                    if not self.turn.write(**changes):
                        raise LeaseLost
                    if removed:
                        Part.objects.filter(pk__in=removed).delete()
                    statements.insert(unsaved, if_there=("text",))
                    return work()
            except Error:
                self.turn.owner = owner  # Giving up the lease was rolled back too.
                raise

        self._saved |= changes
        try:
            return await in_database(write)
        except BaseException:
            self._saved.clear()
            reply.unsaved |= {part.id: part for part in unsaved if part in reply.parts}
            reply.removed += removed
            raise

    def _calls(self) -> QuerySet[ToolCall]:
        return ToolCall.objects.filter(turn_id=self.turn.pk)

    def _has_undecided_calls(self) -> bool:
        waiting = self._calls().filter(status=ToolCall.Status.WAITING)
        return waiting.filter(approval=ToolCall.Approval.ASKED).exists()

    def _is_asked_to_stop(self) -> bool:
        return any(_stop_requests(self.turn.pk))

    def _heed_stop(self) -> None:
        """Inside the transaction that clears calls, so that none starts after a Stop is stored."""
        if self._is_asked_to_stop():
            raise StopRequested

    def _consented(self) -> list[UUID]:
        consents = Consent.objects.filter(conversation=self.turn.conversation_id)
        return list(consents.values_list("tool_revision", flat=True))
