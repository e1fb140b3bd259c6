"""Requests to the model that carry a client's messages whole, and keep to its limits."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from conversations.api.demands import Demands, Format
from conversations.backends.protocol import End, ModelFault, ModelRequest, PromptMessage
from conversations.models import ChatModel, Part
from conversations.turn.asking import Asker
from conversations.turn.choosing.chooser import Chooser
from conversations.turn.prompting import budget, tokens
from conversations.turn.requests import SQUEEZES, Requester
from conversations.turn.transcript import Exchange, Transcript
from tools.definition import Offer, Schema

ANSWER_IN_JSON = "Now answer me in JSON, from what you have."
MEND = "That does not fit the schema: {fault}. Write it again."


class CutOff(Exception):
    """The answer has reached its limit."""


class WholeRequester(Requester):
    def __init__(
        self,
        transcript: Transcript,
        model: ChatModel,
        chooser: Chooser,
        asker: Asker,
        demands: Demands,
    ) -> None:
        super().__init__(transcript, model, chooser, asker)
        history, self._returns_calls = demands.history, bool(demands.own_tools)
        asked = history.questions[-1]
        self._before, self._after = history.messages[:asked], history.messages[asked + 1 :]
        self._client_parts = len(self.reply.parts)
        self._client_tokens = sum(
            tokens.estimate(message.content) for message in (*self._before, *self._after)
        )
        self._tokens_delivered = 0
        self.holds_text = demands.format is not None
        """Text can't be taken back from a stream, so what may yet be replaced is not sent."""

    async def ask(self, offers: Sequence[Offer], **how: Any) -> End:
        end = await super().ask(offers, **how)
        has_words = bool(self.reply.round_parts(Part.Kind.TEXT, Part.Kind.THINKING))
        is_delivered = not self.holds_text if has_words else self._returns_calls
        if is_delivered and end.cut_off:
            raise CutOff
        if is_delivered and has_words:
            self._tokens_delivered += end.reply_tokens
        return end

    async def ask_in_format(self, wanted: Format) -> str:
        request = self._free(self._fit(0), with_tools=False, closing=ANSWER_IN_JSON)
        # A stop sequence could only spoil it.
        options = replace(request.options, stop=None)
        request = replace(request, schema=wanted.schema.sent, options=options)
        # Servers enforce only part of a schema, so the answer is checked all the same.
        for _ in range(2):
            if not (text := await self.asker.ask_aside(request)):
                raise CutOff
            if not (fault := wanted.fault_in(text)):
                return text
            mend = PromptMessage("assistant", text), PromptMessage("user", MEND.format(fault=fault))
            request = replace(request, messages=[*request.messages, *mend])
        raise ModelFault(f"The model could not keep to 'response_format': {fault}.")

    def _within_context(self, exchanges: list[Exchange], reserved: int) -> budget.Fitted:
        """Only results from this server give way. A client can't be told that more was left out,
        so the model's server refuses what does not fit."""
        own = replace(exchanges[-1], parts=exchanges[-1].parts[self._client_parts :])
        fitted = super()._within_context([own], reserved + self._client_tokens)
        system, question, *rounds = fitted.messages
        # With nothing to shorten, asking again would change nothing.
        self.squeezes[1:] = [s for s in SQUEEZES if rounds and s < self.squeezes[0]]
        return budget.Fitted([system, *self._before, question, *self._after, *rounds], 0, [])

    def _constrained(self, fitted: budget.Fitted, instruction: str, schema: Schema) -> ModelRequest:
        """The limits are for the answer, and would only break a call that the server runs."""
        request = super()._constrained(fitted, instruction, schema)
        most = request.options.max_tokens if self._returns_calls else None
        return replace(request, options=replace(request.options, stop=None, max_tokens=most))

    def _request(self, messages: list[PromptMessage], offers: list[Offer]) -> ModelRequest:
        request = super()._request(messages, offers)
        if (most := request.options.max_tokens) is None:
            return request
        if most <= self._tokens_delivered:
            raise CutOff
        options = replace(request.options, max_tokens=most - self._tokens_delivered)
        return replace(request, options=options)
