"""A chat at a prompt: messages in, turns run to their end, approvals asked on the way."""

import asyncio
import contextlib
import sys
import uuid
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from conversations import chats, lifecycle
from conversations.backends.protocol import BackendError
from conversations.database import in_database
from conversations.models import Part
from conversations.models.lease import Status
from conversations.provisioning import model_list, ollama_process
from conversations.terminal.screen import Screen
from conversations.turn import hub, service
from conversations.turn.runner import ActiveTurn
from tools.models import ToolCall

ANSWERS: dict[str, service.Choice] = {"y": "approve", "yes": "approve", "a": "always"}


@dataclass(frozen=True)
class Outcome:
    status: str
    error: str = ""
    parts: list[Part] = field(default_factory=list)

    @property
    def text(self) -> str:
        return chats.text_of(self.parts)

    @property
    def calls(self) -> list[ToolCall]:
        return [part.call for part in self.parts if part.call]


@dataclass
class TerminalChat:
    """The event loop runs only during a turn, so that prompts can be plain, blocking reads."""

    sender: service.Sender
    chat_id: uuid.UUID
    model_name: str | None
    screen: Screen
    loop: asyncio.Runner
    server_problem: str = ""

    def read_messages(self) -> Iterator[str]:
        if self.sender.can_ask:
            self.screen.note(f"Chat {self.chat_id}. Ctrl-C stops a reply; Ctrl-D leaves.")
        while (line := self._read("> ")) is not None:
            if line.strip():
                yield line

    def say(self, text: str) -> Outcome:
        draft = service.Draft(uuid.uuid4(), text, self.model_name)
        send = partial(service.send, self.sender, self.chat_id, draft)
        try:
            outcome = self._carry_out(send)
            while outcome.status == Status.WAITING:
                call = next(call for call in outcome.calls if call.awaits_decision)
                outcome = self._carry_out(self._ask_about(call))
        except service.Refused as refusal:
            outcome = Outcome(Status.FAILED, f"{self.server_problem} {refusal}".strip())
        if outcome.status != Status.DONE:
            self.screen.note(outcome.error or f"The reply was {outcome.status}.")
        return outcome

    def _ask_about(self, call: ToolCall) -> Callable[[], Awaitable[ActiveTurn | None]]:
        self.screen.show_request(call)
        always = ", [a]lways in this chat" if call.may_approve_always else ""
        answer = self._read(f"Run it? [y]es, [N]o{always}: ")
        if answer is None:
            return self._stop
        choice = ANSWERS.get(answer.strip().lower().replace("always", "a"), "decline")
        return partial(service.decide, self.sender, self.chat_id, call.pk, choice)

    def _carry_out(self, action: Callable[[], Awaitable[ActiveTurn | None]]) -> Outcome:
        async def to_its_end() -> None:
            if turn := await action():
                await asyncio.wait([turn.task])

        try:
            self.loop.run(to_its_end())
        except KeyboardInterrupt:
            self.loop.run(self._stop())
        stored = self.loop.run(in_database(chats.read_messages, self.chat_id, limit=1))
        if not stored or stored[0].turn is None:
            raise service.Refused("The chat was deleted.")
        return Outcome(stored[0].turn.status, stored[0].turn.error, stored[0].parts)

    async def _stop(self) -> None:
        await service.stop(self.sender.user, self.chat_id)

    def _read(self, prompt: str) -> str | None:
        if self.sender.can_ask:
            self.screen.prompt(prompt)
        try:
            return sys.stdin.readline() or None
        except KeyboardInterrupt:
            return None


@contextlib.contextmanager
def open_chat(
    sender: service.Sender, chat_id: uuid.UUID, model_name: str | None, *, quiet: bool
) -> Iterator[TerminalChat]:
    screen = Screen(None if quiet else sys.stdout, sys.stderr)
    with asyncio.Runner() as loop, hub.listening(chat_id, screen.show):
        chat = TerminalChat(sender, chat_id, model_name, screen, loop)
        try:
            try:
                loop.run(ollama_process.ensure_running())
                loop.run(model_list.refresh_models())
            except BackendError as error:
                chat.server_problem = str(error)
            yield chat
        finally:
            loop.run(lifecycle.shutdown())
