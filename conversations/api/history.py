"""A client's messages, as the model is sent them: whole, and in an order that templates take."""

import base64
import json
import re
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from pydantic_core import from_json

from conversations.api.errors import invalid
from conversations.api.parameters import CalledFunction, Message
from conversations.backends.protocol import PromptCall, PromptImage, PromptMessage
from conversations.models import Part
from conversations.turn.transcript import Exchange
from tools.models import ToolCall

DATA_URL = re.compile(r"data:(image/(?:png|jpeg|webp|gif));base64,", re.IGNORECASE)
PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
NO_RESULT = "No result was given."
STRAY_RESULT = "Result of an earlier function call:\n{result}"
# Enough to tell what the chat is about, and whether a small model is repeating itself.
RECENT_EXCHANGES = 3
RECENT_CALLS = 20


@dataclass(frozen=True)
class History:
    instructions: str
    messages: list[PromptMessage]

    @property
    def questions(self) -> list[int]:
        return [place for place, message in enumerate(self.messages) if message.role == "user"]

    def exchanges(self, day: date) -> list[Exchange]:
        """What tools are chosen by, and guesses told by. The calls in them are never logged."""
        starts = self.questions[-RECENT_EXCHANGES:]
        exchanges = []
        for start, end in zip(starts, [*starts[1:], None], strict=True):
            question, *reply = self.messages[start:end]
            parts = [_as_part(m.answers, m.content) for m in reply if m.answers][-RECENT_CALLS:]
            if end is not None:  # The last exchange's text would be sent to the client again.
                said = "\n".join(m.content for m in reply if m.role == "assistant")
                parts.append(Part(position=0, round=0, kind=Part.Kind.TEXT, text=said))
            exchanges.append(Exchange(question.content, day, parts, start, images=question.images))
        return exchanges


def read(sent: Sequence[Message]) -> History:
    instructions, messages = [], list[PromptMessage]()
    unanswered: defaultdict[str, deque[int]] = defaultdict(deque)
    ids: set[str] = set()
    for number, message in enumerate(sent):
        text = "\n".join(filter(None, (part.text or part.refusal for part in message.content)))
        images = _images(message, f"messages[{number}]")
        if message.role in ("system", "developer"):
            instructions.append(text)
        elif message.role == "user":
            text = f"{message.name}: {text}" if message.name else text
            messages.append(PromptMessage("user", text, images=images))
        elif message.role == "tool" and (places := unanswered[message.tool_call_id]):
            place = places.popleft()
            messages[place] = replace(messages[place], content=text)
        elif message.role == "tool":  # The client has trimmed its call away.
            messages.append(PromptMessage("user", STRAY_RESULT.format(result=text)))
        elif text or message.tool_calls:
            calls = tuple(_call(each.id, each.function, ids) for each in message.tool_calls)
            messages.append(PromptMessage("assistant", text, calls))
            for each in message.tool_calls:
                unanswered[each.id].clear()  # Some clients number each round's calls afresh.
            # Templates match results to calls by their order, so each result has its place.
            for each, call in zip(message.tool_calls, calls, strict=True):
                unanswered[each.id].append(len(messages))
                messages.append(PromptMessage("tool", NO_RESULT, answers=call))
    history = History("\n\n".join(filter(None, instructions)), messages)
    if history.questions:
        return history
    # With no user's message, the instructions are what is asked.
    return History("", [PromptMessage("user", history.instructions), *messages])


def _call(sent_id: str, function: CalledFunction, used: set[str]) -> PromptCall:
    is_usable = PORTABLE_ID.fullmatch(sent_id) and sent_id not in used
    used.add(call_id := sent_id if is_usable else f"call_renamed_{len(used)}")
    arguments: Any
    try:
        arguments = from_json(function.arguments or "{}")
        json.dumps(arguments, allow_nan=False)
    except ValueError:
        arguments = None
    # A model's old mistake must not make the rest of the chat impossible.
    whole = arguments if isinstance(arguments, dict) else {"unreadable": function.arguments}
    return PromptCall(call_id, function.name, whole)


def _images(message: Message, param: str) -> tuple[PromptImage, ...]:
    images = []
    for number, part in enumerate(message.content):
        if part.type != "image_url":
            continue
        where = f"{param}.content[{number}].image_url"
        url = part.image_url.url if part.image_url else ""
        if message.role != "user":
            raise invalid(where, "only a user's message can have an image.")
        if not (start := DATA_URL.match(url)):
            raise invalid(
                where, "it must be a base64 data: URL of a PNG, JPEG, WebP or GIF. None is fetched."
            )
        try:
            data = base64.b64decode("".join(url[start.end() :].split()), validate=True)
        except ValueError:
            raise invalid(where, "its data is not base64.") from None
        images.append(PromptImage(start[1].lower(), data))
    return tuple(images)


def _as_part(call: PromptCall, result: str) -> Part:
    past = ToolCall(
        tool_name=call.name,
        sent_name=call.name,
        sent_arguments=json.dumps(call.arguments),
        status=ToolCall.Status.SUCCEEDED,
        result=result,
    )
    return Part(position=0, round=0, kind=Part.Kind.CALL, call=past)
