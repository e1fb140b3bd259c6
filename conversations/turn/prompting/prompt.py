"""What the model reads. The same transcript gives the same messages, so its cache holds."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby

from conversations.backends.protocol import PromptCall, PromptMessage
from conversations.models import Part
from conversations.turn.prompting import tokens
from conversations.turn.transcript import Exchange
from tools.definition import Offer
from tools.models import ToolCall

ASSISTANT = "You are a helpful assistant."
CONTINUE = "Continue exactly where you stopped, without repeating anything."
ANSWER_NOW = "Now answer me in words, from what you have."
TOOLS_IN_TEXT = """You can call these functions when they help to answer:
{tools}

To call one, reply with only this, and wait for its result:
<tool_call>{{"name": "function_name", "arguments": {{"argument": "value"}}}}</tool_call>"""
LEFT_OUT = "\n[The other {count:,} characters are left out.{read_on}]"
READ_ON = ' To read on, call read_result with id "{id}" and start {start}.'


@dataclass(frozen=True)
class Round:
    text: str
    calls: list[ToolCall]


def rounds(exchange: Exchange) -> Iterator[Round]:
    for _, grouped in groupby(exchange.parts, lambda part: part.round):
        parts = list(grouped)
        text = "".join(part.text for part in parts if part.kind == Part.Kind.TEXT)
        calls = [part.call for part in parts if part.call]
        if text or calls:
            yield Round(text, calls)


def opening(instructions: str, day: date, files: str = "") -> list[PromptMessage]:
    text = f"{instructions or ASSISTANT} {today(day)}"
    return [PromptMessage("system", f"{text}\n\n{files}" if files else text)]


def today(day: date) -> str:
    return f"Today is {day:%A}, {day.isoformat()}."


def short_id(call: ToolCall) -> str:
    return call.pk.hex[:8]


def round_messages(round_: Round, result_tokens: int, can_read_on: bool) -> list[PromptMessage]:
    """A round's results share `result_tokens`. A call is never sent without its result."""
    asked, results = [], []
    for call in round_.calls:
        arguments = call.parsed_arguments
        arguments = arguments if isinstance(arguments, dict) else {}
        asked.append(PromptCall(short_id(call), call.tool_name, arguments))
        shown = tokens.head(call.outcome, max(result_tokens // len(round_.calls), 40))
        note = left_out(call, len(shown), can_read_on)
        results.append(PromptMessage("tool", shown + note, (), asked[-1], is_shortened=bool(note)))
    return [PromptMessage("assistant", round_.text, tuple(asked)), *results]


def left_out(call: ToolCall, shown: int, can_read_on: bool) -> str:
    missing = len(call.outcome) - shown
    read_on = READ_ON.format(id=short_id(call), start=shown) if can_read_on else ""
    return LEFT_OUT.format(count=missing, read_on=read_on) if missing else ""


def with_tools_in_text(
    messages: Sequence[PromptMessage], offers: Sequence[Offer]
) -> list[PromptMessage]:
    """For a model whose template has no place for tools, calls or results."""
    result: list[PromptMessage] = []
    for message in messages:
        role, text = message.role, message.content
        if role == "system" and offers:
            text += "\n" + TOOLS_IN_TEXT.format(tools="\n".join(offer.text for offer in offers))
        for call in message.calls:
            asked = json.dumps({"name": call.name, "arguments": call.arguments}, ensure_ascii=False)
            text += f"<tool_call>{asked}</tool_call>"
        if role == "tool":
            role, text = "user", f"<tool_response>{text}</tool_response>"
        result.append(PromptMessage(role, text, images=message.images))
    return _taking_turns(result)


def without_calls(messages: Sequence[PromptMessage]) -> list[PromptMessage]:
    """For a model that must answer: shown no call markup, it has none to imitate."""
    result = []
    for message in messages:
        if call := message.answers:
            asked = f"{call.name} with {json.dumps(call.arguments, ensure_ascii=False)}"
            result.append(PromptMessage("user", f"\nResult of {asked}:\n{message.content}\n"))
        elif message.content or message.images:
            result.append(PromptMessage(message.role, message.content, images=message.images))
    return _taking_turns(result)


def _taking_turns(messages: Sequence[PromptMessage]) -> list[PromptMessage]:
    """Many templates insist that the two sides do."""
    result = []
    for role, grouped in groupby(messages, lambda message: message.role):
        run = list(grouped)
        images = tuple(image for each in run for image in each.images)
        result.append(PromptMessage(role, "\n".join(each.content for each in run), images=images))
    return result
