"""Requests built from the transcript as it stands, in a form and size that the server takes."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from conversations.backends.protocol import (
    BackendError,
    ContextOverflow,
    End,
    ModelRequest,
    Options,
    PromptMessage,
    ServerFault,
    ToolsUnsupported,
)
from conversations.models import ChatModel, Part
from conversations.turn import events
from conversations.turn.asking import Asker
from conversations.turn.choosing.chooser import Chooser
from conversations.turn.helpers import READ_RESULT
from conversations.turn.prompting import budget, constrained, prompt, tokens
from conversations.turn.small_models.probe import Watcher
from conversations.turn.transcript import Exchange, Transcript
from tools.definition import Arguments, CallRequest, Offer, Schema

logger = logging.getLogger(__name__)

# The share of the context to fill, on each try after the server says that a prompt is too long.
SQUEEZES = (1, 0.65, 0.35)
MOST_FOR_A_CALL = 400


class Requester:
    def __init__(
        self, transcript: Transcript, model: ChatModel, chooser: Chooser, asker: Asker
    ) -> None:
        self.transcript, self.model, self.chooser, self.asker = transcript, model, chooser, asker
        self.reply = asker.reply
        self.tools_in_text = not model.supports_tools
        self.squeezes = list(SQUEEZES)

    async def ask(
        self,
        offers: Sequence[Offer],
        *,
        must_call: bool = False,
        may_decline: bool = True,
        careful: bool = False,
        probe: Watcher | None = None,
        closing: str = "",
    ) -> End:
        """Add the model's next words or calls to the reply."""
        known_tools = [entry.row.name for entry in self.chooser.shelf.tools]
        while True:
            fitted = self._fit(tokens.of_offers(offers))
            if must_call:
                instruction = constrained.instruction(offers, may_decline=may_decline)
                schema = constrained.schema(offers, may_decline=may_decline)
                request = self._constrained(fitted, instruction, schema)
            else:
                request = replace(self._free(fitted, bool(offers), closing), is_careful=careful)
            try:
                end = await self.asker.ask(request, known_tools, probe)
                break
            except ToolsUnsupported:
                if self.tools_in_text:
                    raise
                self.tools_in_text = True
            except ContextOverflow:
                if len(self.squeezes) == 1:
                    raise
                del self.squeezes[0]
        self.transcript.history_start = fitted.history_start
        for notice in fitted.notices:
            self.reply.tell_user(notice)
        self.reply.is_cut_off = end.cut_off and bool(self.reply.round_parts(Part.Kind.TEXT))
        return end

    async def ask_for_call(
        self, tool: str, parameters: Schema, watcher: Watcher
    ) -> Arguments | None:
        """The arguments that the model would write, or None if it fails. This adds nothing to the
        reply. The prompt is that of the last request, which the server has cached."""
        fitted = self._fit(tokens.of_offers(self.chooser.offers()))
        request = replace(
            self._free(fitted, with_tools=True, closing=""),
            schema=constrained.call_to(tool, parameters),
            options=Options(max_tokens=MOST_FOR_A_CALL),
            is_careful=True,
        )
        try:
            written = await self.asker.ask_aside(request, watcher)
        except ServerFault:
            self.reply.retract(self.reply.round_parts(Part.Kind.CALL))
            raise
        except BackendError as error:  # Not every server takes tools with a schema.
            logger.warning("%s could not write a call again: %r", self.model.name, type(error))
            return None
        match constrained.read(written):
            case [CallRequest(name, dict(arguments))] if name == tool:
                return arguments
        return None

    def has_output(self) -> bool:
        output = self.reply.round_parts(Part.Kind.TEXT, Part.Kind.CALL)
        return any(part not in self.asker.stale for part in output)

    def _fit(self, reserved: int) -> budget.Fitted:
        *history, current = self.transcript.exchanges
        # Calls that are only requested have no result yet.
        unsettled = [*self.asker.stale, *self.reply.round_parts(Part.Kind.CALL)]
        settled = replace(current, parts=[p for p in current.parts if p not in unsettled])
        return self._within_context([*history, settled], reserved)

    def _within_context(self, exchanges: list[Exchange], reserved: int) -> budget.Fitted:
        return budget.fit(
            replace(self.transcript, exchanges=exchanges),
            self.model,
            reserved,
            squeeze=self.squeezes[0],
            can_read_on=self.chooser.has_helper(READ_RESULT),
        )

    def _free(self, fitted: budget.Fitted, with_tools: bool, closing: str) -> ModelRequest:
        messages, offers = list(fitted.messages), []
        if messages[-1].role == "assistant":
            messages.append(PromptMessage("user", prompt.CONTINUE))
        elif messages[-1].role == "tool" and (closing or not with_tools):
            messages.append(PromptMessage("user", closing or prompt.ANSWER_NOW))
        if not with_tools:
            messages = prompt.without_calls(messages)
        else:
            if fitted.has_shortened_result:
                self.chooser.offer_helper(READ_RESULT)
            offers = self.chooser.offers()
            self.reply.emit(events.ToolsOffered([offer.name for offer in offers]))
        return self._request(messages, offers)

    def _constrained(self, fitted: budget.Fitted, instruction: str, schema: Schema) -> ModelRequest:
        request = self._request([*fitted.messages, PromptMessage("user", instruction)], [])
        return replace(request, schema=schema, is_careful=True)

    def _request(self, messages: list[PromptMessage], offers: list[Offer]) -> ModelRequest:
        if self.tools_in_text:
            messages, offers = prompt.with_tools_in_text(messages, offers), []
        return ModelRequest(self.model, messages, offers, options=self.transcript.options)
