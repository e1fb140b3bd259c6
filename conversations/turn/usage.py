"""What the last request of a reply held, for the user who asks what it cost."""

import json
from dataclasses import dataclass
from typing import Self

from conversations.backends.protocol import End, ModelRequest
from conversations.turn.prompting import tokens


@dataclass(frozen=True)
class Usage:
    """In tokens. A server counts only the whole prompt, which is shared out here by estimate."""

    instructions: int
    tools: int
    results: int
    history: int
    reply: int
    context_size: int
    reply_seconds: float

    @classmethod
    def of(cls, request: ModelRequest, end: End, reply_seconds: float) -> Self:
        guessed = {"system": 0, "tools": tokens.of_offers(request.tools), "tool": 0, "user": 0}
        for message in request.messages:
            calls = "".join(call.name + json.dumps(call.arguments) for call in message.calls)
            role = "user" if message.role == "assistant" else message.role
            guessed[role] += tokens.estimate(message.content + calls)
        whole = sum(guessed.values()) or 1
        counted = end.prompt_tokens or whole
        system, tools, results, _ = (each * counted // whole for each in guessed.values())
        history = counted - system - tools - results
        size = request.model.context_size
        return cls(system, tools, results, history, end.reply_tokens, size, reply_seconds)

    @property
    def prompt(self) -> int:
        return self.instructions + self.tools + self.results + self.history

    @property
    def percent_of_context(self) -> int:
        return round(100 * (self.prompt + self.reply) / self.context_size)

    @property
    def tokens_a_second(self) -> float | None:
        return self.reply / self.reply_seconds if self.reply and self.reply_seconds else None
