"""The admin's own cases: turns saved from chats."""

from functools import partial
from typing import Any

from conversations import chats
from conversations.evaluation.cases import Attempt, Case
from conversations.models import EvalCase, Part, Turn
from conversations.turn.prompting import prompt
from conversations.turn.transcript import Exchange, exchanges_of
from tools import executor, registry
from tools.models import ToolCall

MAX_MESSAGES = 12
MAX_RESULT_CHARACTERS = 8000


def save(turn: Turn) -> EvalCase:
    """Expect what the turn did first. The admin corrects that where the turn went wrong."""
    stored = chats.read_up_to(turn.reply, limit=MAX_MESSAGES)
    *history, current = exchanges_of(stored)
    helpers = {n for n, source in registry.current().sources.items() if source == registry.HELPER}
    rounds = (
        [call for call in round_.calls if call.arguments and call.tool_name not in helpers]
        for round_ in prompt.rounds(current)
    )
    first: list[ToolCall] = next(filter(None, rounds), [])
    case, _ = EvalCase.objects.get_or_create(
        source_turn=turn.pk,
        defaults={
            "user": turn.conversation.user,
            "question": current.question,
            "day": current.day,
            "history": list(map(_frozen, history)),
            "expected_calls": [
                {"name": call.tool_name, "arguments": call.parsed_arguments} for call in first
            ],
        },
    )
    return case


def cases() -> list[Case]:
    """Each with the tools that its user may use today."""
    return [
        Case(
            name=f"saved_{row.pk}",
            question=row.question,
            tools=executor.current_access(row.user).usable_entries(),
            is_right=partial(_is_right, row.expected_calls),
            expected=[call["name"] for call in row.expected_calls],
            history=[_thawed(row, each, 2 * n) for n, each in enumerate(row.history)],
            day=row.day,
        )
        for row in EvalCase.objects.select_related("user").order_by("pk")
    ]


def _is_right(expected: list[dict[str, Any]], attempt: Attempt) -> bool:
    left = list(attempt.calls)
    # The most demanding first, so that a looser one can't take its match.
    for wanted in sorted(expected, key=lambda call: -len(call["arguments"])):
        items = _folded(wanted["arguments"]).items()
        for name, arguments in left:
            if name == wanted["name"] and all(i in _folded(arguments).items() for i in items):
                left.remove((name, arguments))
                break
        else:
            return False
    return not left and not attempt.error


def _folded(arguments: dict[str, Any]) -> dict[str, Any]:
    return {k: v.strip().casefold() if isinstance(v, str) else v for k, v in arguments.items()}


def _frozen(exchange: Exchange) -> dict[str, Any]:
    rounds = [
        {
            "text": round_.text,
            "calls": [
                [call.tool_name, call.sent_arguments, call.outcome[:MAX_RESULT_CHARACTERS]]
                for call in round_.calls
            ],
        }
        for round_ in prompt.rounds(exchange)
    ]
    return {"question": exchange.question, "rounds": rounds}


def _thawed(row: EvalCase, frozen: dict[str, Any], depth: int) -> Exchange:
    parts = []
    for number, round_ in enumerate(frozen["rounds"]):
        parts.append(Part(kind=Part.Kind.TEXT, round=number, text=round_["text"]))
        for name, arguments, result in round_["calls"]:
            call = ToolCall(tool_name=name, sent_arguments=arguments, result=result)
            call.status = ToolCall.Status.SUCCEEDED
            parts.append(Part(kind=Part.Kind.CALL, round=number, call=call))
    return Exchange(frozen["question"], row.day, parts, depth)
