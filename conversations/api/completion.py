"""One request's turn: set up from the database, run, and read out as it goes."""

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from uuid import UUID
from zoneinfo import ZoneInfo

from django.conf import settings

from conversations.api import targets
from conversations.api.client_tools import ClientStore, HandedOver
from conversations.api.demands import Demands
from conversations.api.errors import invalid, unsupported
from conversations.api.loop import ApiLoop
from conversations.api.parameters import ToolChoice
from conversations.api.requester import CutOff
from conversations.api.store import LoggingStore
from conversations.attachments import turns as attachments
from conversations.backends.routing import backend_for
from conversations.models import ApiKey, Assistant, ChatModel, Part
from conversations.turn.loop import NoAnswer
from conversations.turn.reply import Reply
from conversations.turn.stored import briefing
from conversations.turn.transcript import Transcript
from tools import executor
from tools.catalog import Entry
from tools.executor import Caller
from tools.models import ToolCall

INTERFACE = "api"
FIELDS: dict[str, str] = {Part.Kind.TEXT: "content", Part.Kind.THINKING: "reasoning_content"}


@dataclass(frozen=True)
class Plan:
    demands: Demands
    model: ChatModel
    transcript: Transcript
    store: ClientStore | LoggingStore


def plan(key: ApiKey, demands: Demands, *, is_retry: bool) -> Plan:
    user, parameters, history = key.user, demands.parameters, demands.history
    target = targets.find(user, parameters.model)
    assistant = target if isinstance(target, Assistant) else None
    in_format = demands.format.instruction if demands.format else ""
    brief = briefing.for_request(user, assistant, history.instructions, in_format)
    model = targets.model_of(user, target, brief.model_name)
    if not model.supports_vision and any(message.images for message in history.messages):
        raise unsupported("messages", f"the model {model.name} can't read an image_url.")

    zone = ZoneInfo(brief.time_zone or settings.TIME_ZONE)
    transcript = Transcript(
        history.exchanges(datetime.now(zone).date()),
        brief.instructions,
        parameters.over(brief.options),
        picked_tools=parameters.tool_choice.names or [],
    )
    attachments.add_to(transcript, [], assistant, model)

    typed = [history.messages[place].content for place in history.questions]
    caller = Caller(user, model.name, INTERFACE, zone, can_ask=False, messages=typed)
    if demands.own_tools or parameters.tool_choice.names == []:
        tools = _chosen(demands.own_tools, parameters.tool_choice)
        return Plan(demands, model, transcript, ClientStore(caller, tools))
    # Calls that were made elsewhere say nothing of which catalog tools this message needs.
    transcript.exchanges[-1].parts.clear()
    kept_to = brief.only_tools
    usable = executor.current_access(user, kept_to).usable_entries()
    tools = _chosen(usable, parameters.tool_choice)
    if parameters.tool_choice.names:
        kept_to = frozenset(entry.row.pk for entry in tools)
    store = LoggingStore(replace(caller, kept_to=kept_to), tools, key, is_retry)
    return Plan(demands, model, transcript, store)


def _chosen(tools: list[Entry], choice: ToolChoice) -> list[Entry]:
    if choice.names is not None:
        if missing := set(choice.names) - {entry.row.name for entry in tools}:
            raise invalid("tool_choice", f"no tool named {min(missing)} is available.")
        tools = [entry for entry in tools if entry.row.name in choice.names]
    if choice.needs_a_call and all(entry.is_helper for entry in tools):
        raise invalid("tool_choice", "it demands a call, but no tool is available.")
    return tools


class Completion:
    def __init__(self, plan: Plan, on_change: Callable[[], None]) -> None:
        self.store = plan.store
        self.reply = Reply(None, plan.transcript.exchanges[-1].parts, lambda _: on_change())
        backend = backend_for(plan.model, None)
        self.loop = ApiLoop(
            plan.transcript, plan.model, backend, plan.store, self.reply, plan.demands
        )
        self.finish_reason = "stop"
        self._taken: dict[UUID, int] = {}
        self._begun: set[str] = set()

    @property
    def has_acted(self) -> bool:
        return isinstance(self.store, LoggingStore) and bool(self.store.actions)

    async def run(self, why_cancelled: Callable[[], tuple[ToolCall.Status, str]]) -> None:
        try:
            with contextlib.suppress(NoAnswer):  # An empty answer is one, in this protocol.
                await self.loop.run()
        except HandedOver:
            self.finish_reason = "tool_calls"
        except CutOff:
            self.finish_reason = "length"
        except BaseException as error:
            if isinstance(self.store, LoggingStore):
                failed = ToolCall.Status.INTERRUPTED, "The reply failed."
                is_cancelled = isinstance(error, asyncio.CancelledError)
                await self.store.close(*why_cancelled() if is_cancelled else failed)
            raise

    def take_words(self) -> dict[str, str]:
        """What is new since the last time, by the field of a message that it belongs in."""
        words: dict[str, str] = {}
        held = self.reply.round_parts(Part.Kind.TEXT) if self.loop.requester.holds_text else []
        for part in self.reply.parts:
            field, taken = FIELDS.get(part.kind), self._taken.get(part.id, 0)
            if field and len(part.text) > taken and part not in held:
                gap = "\n\n" if field in self._begun and not taken else ""
                words[field] = words.get(field, "") + gap + part.text[taken:]
                self._taken[part.id] = len(part.text)
                self._begun.add(field)
        return words
