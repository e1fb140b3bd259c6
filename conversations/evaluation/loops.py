"""The loops that are compared. Neither ever runs an action."""

import contextlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from zoneinfo import ZoneInfo

from django.contrib.auth.models import User

from conversations.backends.protocol import (
    Backend,
    ModelFault,
    ModelRequest,
    PromptMessage,
    Text,
)
from conversations.evaluation.cases import Attempt, Call, Case
from conversations.models import ChatModel, Part
from conversations.turn import events
from conversations.turn.judging import judge
from conversations.turn.loop import TurnLoop
from conversations.turn.prompting import prompt
from conversations.turn.reply import Reply
from conversations.turn.transcript import Exchange, Transcript
from tools import executor, running
from tools.catalog import Entry
from tools.definition import CallRequest, Offer
from tools.executor import Caller, Cleared
from tools.models import ToolCall

UNLIMITED = 10**9
PLAIN_ROUNDS = 3


class Decided(Exception):
    """The loop has shown what it would do."""


@dataclass
class DryStore:
    """Judges calls as the executor does, stores nothing, and ends the turn where one would run."""

    caller: Caller
    tools: list[Entry]
    runnable: Collection[str]
    valid: list[Call] = field(default_factory=list)

    async def record(self, calls: Sequence[ToolCall], offered: Sequence[str]) -> list[Cleared]:
        cleared = judge(self.caller, self.tools, calls, offered)
        real = [each.call for each in cleared if not each.entry.is_helper]
        self.valid += [(call.tool_name, call.parsed_arguments) for call in real]
        if real and not self.runnable and len(cleared) == len(calls):
            raise Decided
        return cleared

    async def release(self, approved: Sequence[ToolCall]) -> list[Cleared]:
        return []

    async def run(self, cleared: Cleared, caller: Caller, progress: Callable[[str], None]) -> None:
        if cleared.entry.is_helper or cleared.call.tool_name in self.runnable:
            await running.run(cleared, caller, progress)
        elif self.runnable:
            cleared.call.status, cleared.call.error = ToolCall.Status.FAILED, "It has no answer."
        else:
            # It shared a round with an invalid call, which the model may still mend.
            cleared.call.status, cleared.call.result = ToolCall.Status.SUCCEEDED, "Accepted."


async def callboard(case: Case, model: ChatModel, backend: Backend) -> Attempt:
    def listen(event: events.Event) -> None:
        if isinstance(event, events.ToolsOffered) and not offered:
            offered.extend(event.names)

    offered: list[str] = []
    current = Exchange(case.question, case.day, depth=2 * len(case.history))
    transcript = Transcript([*case.history, current], case.instructions)
    reply = Reply(None, current.parts, listen)
    store = _store(case, model)
    error = ""
    try:
        await TurnLoop(transcript, model, backend, store, reply).run()
    except Decided:
        pass
    except ModelFault as fault:
        error = str(fault)
    text = "".join(part.text for part in reply.round_parts(Part.Kind.TEXT))
    return Attempt(store.valid, text, offered, error, bool(store.valid))


async def without_tools(case: Case, model: ChatModel, backend: Backend) -> Attempt:
    return await callboard(replace(case, tools=[]), model, backend)


async def plain(case: Case, model: ChatModel, backend: Backend) -> Attempt:
    """Every tool goes to the server as declared, and the server's calls are taken as sent."""
    messages = [PromptMessage("system", case.instructions)] if case.instructions else []
    for exchange in case.history:
        messages.append(PromptMessage("user", exchange.question))
        for round_ in prompt.rounds(exchange):
            messages += prompt.round_messages(round_, UNLIMITED, can_read_on=False)
    messages.append(PromptMessage("user", case.question))
    return await plain_turn(messages, model, backend, _store(case, model))


async def plain_turn(
    messages: list[PromptMessage], model: ChatModel, backend: Backend, store: DryStore
) -> Attempt:
    """What the model says, and its calls' results, are added to `messages`."""
    offers = [
        Offer(entry.row.name, entry.offer.description, entry.tool.parameters)
        for entry in store.tools
        if not entry.is_helper
    ]
    first_calls: list[Call] = []
    for _ in range(PLAIN_ROUNDS):
        try:
            chunks = [
                each async for each in backend.stream(ModelRequest(model, [*messages], offers))
            ]
        except ModelFault as fault:
            return Attempt(error=str(fault))
        requests = [chunk for chunk in chunks if isinstance(chunk, CallRequest)]
        first_calls = first_calls or [(each.name, each.arguments or {}) for each in requests]
        text = "".join(chunk.text for chunk in chunks if isinstance(chunk, Text))
        calls = [executor.draft(store.caller, request) for request in requests]
        with contextlib.suppress(Decided):
            for cleared in await store.record(calls, [offer.name for offer in offers]):
                await store.run(cleared, store.caller, lambda note: None)
        if not (requests and store.runnable):
            messages.append(PromptMessage("assistant", text))
            break
        messages += prompt.round_messages(prompt.Round(text, calls), UNLIMITED, can_read_on=False)
    return Attempt(first_calls, text, [offer.name for offer in offers], "", bool(store.valid))


def _store(case: Case, model: ChatModel) -> DryStore:
    caller = Caller(User(pk=0), model.name, "evaluation", ZoneInfo("UTC"), can_ask=False)
    return DryStore(caller, case.tools, case.runnable)
