"""One request to the model: its place in the queue, its stream, and what it adds to the reply."""

import asyncio
import contextlib
import json
import math
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from conversations.backends.protocol import (
    Backend,
    BackendError,
    End,
    ModelRequest,
    Text,
    Thinking,
    Token,
    Waiter,
)
from conversations.models import Part
from conversations.turn.limits import MAX_CALLS, is_stuck
from conversations.turn.prompting import constrained
from conversations.turn.recovery import CallSieve
from conversations.turn.reply import Reply
from conversations.turn.small_models.probe import NoCallMeant, Watcher
from conversations.turn.usage import Usage
from tools import executor
from tools.definition import CallRequest
from tools.executor import Caller

QUIET_SECONDS = 1
SWALLOWED = gettext_lazy("Recovered after the model server dropped it.")
CONSTRAINED = gettext_lazy("Written again under the tool's schema.")


@dataclass
class Asker:
    backend: Backend
    reply: Reply
    caller: Caller
    since: float = field(default_factory=time.monotonic)
    seconds_queued: float = 0
    stale: list[Part] = field(default_factory=list)
    """A failed attempt's parts, which stay until there is something to replace them."""
    refusal: str = ""
    """When set, calls are recorded as invalid for this reason."""
    _waiting_since: float | None = None

    async def ask(
        self, request: ModelRequest, tools: Collection[str], probe: Watcher | None
    ) -> End:
        reply = self.reply
        quotable = [m.content for m in request.messages if m.role != "assistant"]
        sieve = CallSieve(tools, quotable[:-1] if request.schema else quotable)
        try:
            end, held, written = await self._stream(request, sieve, probe)
        except NoCallMeant:
            raise
        except BaseException:
            # What was held back is part of the partial reply, unless it is half a call.
            reply.write(Part.Kind.TEXT, sieve.finish(cut_off=True)[0])
            reply.retract(reply.round_parts(Part.Kind.CALL))
            raise

        calls = constrained.read(held) if request.schema else None
        if calls is None:
            text = sieve.feed(held)
            rest, calls = sieve.finish(cut_off=end.cut_off)
            if calls and probe:
                probe.see_call()
            reply.write(Part.Kind.TEXT, text + rest)
        self.add_calls(calls, str(CONSTRAINED) if request.schema else "")
        # A character that spans tokens is lost in them, and a value is never guessed.
        if not reply.round_parts(Part.Kind.CALL) and "\N{REPLACEMENT CHARACTER}" not in written:
            sieve = CallSieve(tools, quotable)
            sieve.feed(written)
            self.add_calls(sieve.finish(cut_off=end.cut_off)[1], str(SWALLOWED))
        for call in reply.round_calls():
            call.prompt_tokens, call.reply_tokens = end.prompt_tokens, end.reply_tokens
        return end

    async def ask_aside(self, request: ModelRequest, watcher: Watcher | None = None) -> str:
        end, text, _written = await self._stream(request, CallSieve(()), watcher)
        return "" if end.cut_off else text

    async def _stream(
        self, request: ModelRequest, sieve: CallSieve, probe: Watcher | None
    ) -> tuple[End, str, str]:
        """The stream's end, the text of a constrained reply, and the tokens of a careful one."""
        reply, held, written, end = self.reply, [], [], End()
        waiter = Waiter(
            self.caller.user.pk, self.since, not reply.calls, self._show_place, self._show_pause
        )
        request, began = replace(request, waiter=waiter), time.monotonic()
        watcher: asyncio.Task[None] | None = asyncio.create_task(self._explain_silence(request))
        try:
            async with contextlib.aclosing(self.backend.stream(request)) as chunks:
                async for chunk in chunks:
                    if watcher:
                        watcher.cancel()
                        watcher, began = None, time.monotonic()
                        reply.set_activity("")
                        reply.retract(self.stale)
                        self.stale = []
                    match chunk:
                        case Text(text) if request.schema:
                            held.append(text)
                        case Text(text):
                            if (text := sieve.feed(text)) and probe:
                                probe.see_prose(text)
                            reply.write(Part.Kind.TEXT, text)
                        case Token():
                            written.append(chunk.text)
                            if probe:
                                probe.see_token(chunk)
                        case Thinking(text):
                            reply.write(Part.Kind.THINKING, text)
                        case End():
                            end = chunk
                        case CallRequest(name, arguments) if request.schema:
                            # Some models write calls as bare JSON, so their server took it for one.
                            held = [json.dumps({"name": name, "arguments": arguments})]
                        case CallRequest():
                            if probe:
                                probe.see_call()
                            self.add_calls([chunk])
                            if probe and is_stuck(reply.round_calls()):
                                break
        finally:
            if watcher:
                watcher.cancel()
        reply.prompt_tokens += end.prompt_tokens
        reply.reply_tokens += end.reply_tokens
        if not request.schema:
            reply.usage = Usage.of(request, end, end.reply_seconds or time.monotonic() - began)
        return end, "".join(held), "".join(written)

    def add_calls(self, calls: Sequence[CallRequest], repair: str = "") -> None:
        for call in calls:
            if len(self.reply.calls) >= MAX_CALLS:
                self.reply.tell_user(
                    _("Calls past the first %d of a reply are not run.") % MAX_CALLS
                )
                return
            call = replace(call, problem=call.problem or self.refusal)
            call = replace(call, repairs=(repair,)) if repair else call
            self.reply.add_call(executor.draft(self.caller, call))

    def _show_place(self, place: int) -> None:
        now = time.monotonic()
        self.seconds_queued += now - (self._waiting_since or now)
        self._waiting_since = now if place else None
        self.reply.set_queue_place(place)

    def _show_pause(self, seconds: float) -> None:
        self._waiting_since = time.monotonic()
        note = _("The model server is busy. Trying again in %(seconds)d s…")
        self.reply.set_activity(note % {"seconds": math.ceil(seconds)})

    async def _explain_silence(self, request: ModelRequest) -> None:
        is_loaded = False
        while not is_loaded:
            await asyncio.sleep(QUIET_SECONDS)
            if self._waiting_since:
                continue
            try:
                is_loaded = await self.backend.is_loaded(request.model)
            except BackendError:  # The stream reports it.
                is_loaded = True
            if not self._waiting_since:
                loading = _("%(model)s is still loading…") % {"model": request.model.name}
                self.reply.set_activity("" if is_loaded else loading)
