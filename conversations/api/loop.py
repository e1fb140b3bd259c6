"""The turn's loop, held to what a client demands: a call, a single call, or a format."""

import contextlib
import sys

from conversations.api.client_tools import ClientStore, HandedOver
from conversations.api.demands import Demands, Format
from conversations.api.requester import WholeRequester
from conversations.backends.protocol import Backend, GarbledCall, ModelFault
from conversations.models import ChatModel, Part
from conversations.models.lease import Status
from conversations.turn import limits
from conversations.turn.loop import TurnLoop
from conversations.turn.reply import Reply
from conversations.turn.small_models.probe import NoCallMeant, Watcher
from conversations.turn.store import Store
from conversations.turn.transcript import Transcript
from tools.models import ToolCall

LEFT_OUT = "A call to {call.tool_name} was left out. {call.error}"


class OnlyCalls(Watcher):
    def see_prose(self, text: str) -> None:
        if text.strip():
            raise NoCallMeant


class ApiLoop(TurnLoop):
    requester: WholeRequester

    def __init__(
        self,
        transcript: Transcript,
        model: ChatModel,
        backend: Backend,
        store: Store,
        reply: Reply,
        demands: Demands,
    ) -> None:
        super().__init__(transcript, model, backend, store, reply)
        self.requester = WholeRequester(transcript, model, self.chooser, self.asker, demands)
        self.parameters, self.format = demands.parameters, demands.format
        self._client_rounds = len(self._rounds())
        if isinstance(store, ClientStore):
            self.chooser.budget = sys.maxsize
            transcript.offered_tools = [entry.row.name for entry in store.tools]

    @property
    def accepted(self) -> list[ToolCall]:
        """The calls that go back to the client."""
        return self.store.accepted if isinstance(self.store, ClientStore) else []

    @property
    def _unmended(self) -> list[ToolCall]:
        return self.store.unmended if isinstance(self.store, ClientStore) else []

    async def run(self) -> Status:
        try:
            return await super().run()
        except HandedOver:
            # The client sends the content back, so the model too learns what is still to do.
            notes = "\n".join(LEFT_OUT.format(call=call) for call in self._unmended)
            self.reply.write(Part.Kind.THINKING if self.format else Part.Kind.TEXT, notes)
            raise

    async def _play_round(self) -> None:
        rounds, reply = self._rounds()[self._client_rounds :], self.reply
        has_called = any(c.status != ToolCall.Status.INVALID for calls in rounds for c in calls)
        must_call = self.parameters.tool_choice.needs_a_call and not has_called
        holds_text = bool(self.format or must_call or self.accepted)
        self.requester.holds_text = holds_text
        try:
            if self.accepted:
                await self._mend_the_rest(rounds)
            elif must_call:
                await self._force_call(rounds)
            elif self.chooser.offers() or not self.format:
                await super()._play_round()
        finally:
            held = reply.round_parts(Part.Kind.TEXT) if holds_text else []
            reply.retract(held)
            self.requester.holds_text = False
        if not self.parameters.parallel_tool_calls:
            reply.retract(reply.round_parts(Part.Kind.CALL)[1:])
        if self.format and (self.asker.refusal or not reply.round_calls()):
            await self._answer_in_format(self.format, "".join(part.text for part in held))

    async def _force_call(self, rounds: limits.Rounds) -> None:
        offers = self.chooser.offers()
        # The model's own way of calling comes first, as only that can make several calls.
        if not (rounds or self.parameters.tool_choice.function):
            with contextlib.suppress(NoCallMeant, GarbledCall):
                await self.requester.ask(offers, probe=OnlyCalls())
        if offers and not self.reply.round_calls() and len(rounds) <= limits.MAX_REPAIRS:
            await self.requester.ask(offers, must_call=True, may_decline=False)
        if not self.reply.round_calls():
            why = f" {rounds[-1][-1].error}" if rounds else ""
            raise ModelFault(f"The model made no valid call, which 'tool_choice' demands.{why}")

    async def _mend_the_rest(self, rounds: limits.Rounds) -> None:
        """Valid calls are waiting for the client, so the model must not go on to answer."""
        invalid = {call.tool_name for call in self._unmended}
        offers = [offer for offer in self.chooser.offers() if offer.name in invalid]
        if offers and not limits.reached(rounds, seconds=0):
            await self.requester.ask(offers, must_call=True)
        if not self.reply.round_calls():
            raise HandedOver

    async def _answer_in_format(self, wanted: Format, attempt: str) -> None:
        """A schema can't be enforced while tools are on offer, so the model has had a free try."""
        text = attempt.strip().removeprefix("```json").removesuffix("```").strip()
        if wanted.fault_in(text):
            text = await self.requester.ask_in_format(wanted)
        self.reply.write(Part.Kind.TEXT, text)
