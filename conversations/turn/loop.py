"""The loop: ask the model, run its calls, and ask again until it answers.

All that it goes by is in the reply's parts, so it can start again from stored rows.
"""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from django.utils.translation import gettext as _

from conversations.backends.protocol import (
    Backend,
    BackendError,
    GarbledCall,
    ModelFault,
    ServerDown,
)
from conversations.models import ChatModel, Part
from conversations.models.lease import Status
from conversations.provisioning import ollama_process
from conversations.turn import limits
from conversations.turn.asking import Asker
from conversations.turn.choosing.chooser import Chooser
from conversations.turn.helpers import Scope
from conversations.turn.prompting import prompt
from conversations.turn.reply import Reply
from conversations.turn.requests import Requester
from conversations.turn.small_models import deciding
from conversations.turn.store import Store
from conversations.turn.transcript import Transcript
from tools.definition import Offer
from tools.executor import Cleared
from tools.models import ToolCall


class NoAnswer(ModelFault):
    pass


class TurnLoop:
    def __init__(
        self, transcript: Transcript, model: ChatModel, backend: Backend, store: Store, reply: Reply
    ) -> None:
        self.transcript, self.store, self.reply = transcript, store, reply
        self.chooser = Chooser(transcript, model, backend, store)
        self.caller = replace(store.caller, scope=Scope(transcript, model, self.chooser))
        self.asker = Asker(backend, reply, self.caller)
        self.requester = Requester(transcript, model, self.chooser, self.asker)

    def replace_partial_reply(self) -> None:
        """For Retry. Without this, the model goes on from where an unfinished answer stops."""
        if not self.reply.round_calls():
            self.asker.stale = self.reply.round_parts(*Part.Kind)

    async def run(self) -> Status:
        try:
            return await self._play()
        except ServerDown:
            self.reply.set_activity(_("Waiting for Ollama…"))
            if not await ollama_process.ensure_running():
                raise
            return await self._play()

    async def _play(self) -> Status:
        reply = self.reply
        if not reply.calls:
            await self.chooser.choose()
        while True:
            calls = reply.round_calls()
            if any(call.awaits_decision for call in calls):
                return Status.WAITING
            if approved := [call for call in calls if call.is_open]:
                await self._run_calls(approved, await self.store.release(approved))
            reply.round += bool(calls)
            await self._play_round()
            if calls := reply.round_calls():
                offered = [offer.name for offer in self.chooser.offers()]
                await self._run_calls(calls, await self.store.record(calls, offered))
            if self.asker.refusal or not calls:
                if not reply.round_parts(Part.Kind.TEXT):
                    raise NoAnswer(_("The model gave no answer."))
                return Status.DONE

    def _rounds(self) -> limits.Rounds:
        return [r.calls for r in prompt.rounds(self.transcript.exchanges[-1]) if r.calls]

    async def _play_round(self) -> None:
        rounds = self._rounds()
        worked = time.monotonic() - self.asker.since - self.asker.seconds_queued
        if reason := limits.reached(rounds, worked):
            return await self._answer_without_tools(reason)
        # A round that already has text was stopped in mid-answer, past any repair.
        invalid = set() if self.requester.has_output() else limits.to_repair(rounds)
        if to_repair := [offer for offer in self.chooser.offers() if offer.name in invalid]:
            return await self._retry_constrained(to_repair)
        try:
            if deciding.needs_care(self.requester):
                await deciding.call_or_answer(self.requester)
            else:
                await self.requester.ask(self.chooser.offers())
        except GarbledCall as error:
            if self.requester.has_output() or not self.chooser.offers():
                raise
            try:
                return await self._retry_constrained(self.chooser.offers())
            except BackendError:
                raise error from None  # It was not about a call after all.
        if self.requester.has_output() or not self.chooser.offers():
            return None
        if rounds and all(call.status == ToolCall.Status.SUCCEEDED for call in rounds[-1]):
            # Asking for a call again would invite a repeat of what has just been done.
            return await self._answer_without_tools(str(limits.NOTHING_FURTHER))
        return await self._retry_constrained(self.chooser.offers())

    async def _retry_constrained(self, offers: Sequence[Offer]) -> None:
        await self.requester.ask(offers, must_call=True)
        if not self.requester.has_output():
            await self._answer_without_tools(str(limits.NO_VALID_CALL))

    async def _answer_without_tools(self, reason: str) -> None:
        self.reply.tell_user(reason)
        self.asker.refusal = "No more calls are allowed in this reply."
        await self.requester.ask([])

    async def _run_calls(self, calls: list[ToolCall], cleared: list[Cleared]) -> None:
        for call in calls:
            self.reply.call_changed(call)
        async with asyncio.TaskGroup() as group:
            for each in cleared:
                group.create_task(self._run_call(each))

    async def _run_call(self, cleared: Cleared) -> None:
        progress = partial(self.reply.call_progressed, cleared.call)
        await self.store.run(cleared, self.caller, progress)
        self.reply.call_changed(cleared.call)
