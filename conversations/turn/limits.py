"""When a turn has called enough, judged from its rounds of calls so far."""

from collections import Counter
from collections.abc import Sequence

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from tools.models import ToolCall

MAX_ROUNDS = 12
MAX_CALLS = 100
MAX_COPIES = 5
MAX_REPAIRS = 2
MAX_SECONDS = 15 * 60

NO_VALID_CALL = gettext_lazy(
    "The model could not make a valid tool call, so it answers without the tool."
)
NOTHING_FURTHER = gettext_lazy(
    "No further call could be had, so the model answers from what it has."
)

Rounds = Sequence[Sequence[ToolCall]]


def reached(rounds: Rounds, seconds: float) -> str:
    """Why the model must now answer without tools, in words for the user, or nothing."""
    if not rounds:
        return ""
    last = rounds[-MAX_REPAIRS - 1 :]
    if len(last) > MAX_REPAIRS and all(map(_invalid, last)):
        return str(NO_VALID_CALL)
    earlier = {_essence(call) for calls in rounds[:-1] for call in calls}
    if all(_essence(call) in earlier for call in rounds[-1]):
        if _invalid(rounds[-1]):
            return str(NO_VALID_CALL)
        return _("The same call gave the same result again, so the model answers from what it has.")
    if len(rounds) >= MAX_ROUNDS:
        return (
            _("A reply can have %d rounds of calls, so the model answers from what it has.")
            % MAX_ROUNDS
        )
    if sum(map(len, rounds)) >= MAX_CALLS:
        return _("A reply can have %d calls, so the model answers from what it has.") % MAX_CALLS
    if seconds >= MAX_SECONDS:
        late = _("A reply can call tools for %d minutes, so the model answers from what it has.")
        return late % (MAX_SECONDS // 60)
    return ""


def is_stuck(calls: Sequence[ToolCall]) -> bool:
    """Whether a small model is writing one call over and over, as it will to its length limit."""
    copies = Counter((call.sent_name, *call.sent_arguments.split()) for call in calls)
    return max(copies.values(), default=0) > MAX_COPIES


def to_repair(rounds: Rounds) -> set[str]:
    """The tool to constrain a retry to. That writes one call, so it suits one invalid call."""
    invalid = _invalid(rounds[-1]) if rounds else []
    return {invalid[0].tool_name} if len(invalid) == 1 else set()


def _invalid(calls: Sequence[ToolCall]) -> list[ToolCall]:
    return [call for call in calls if call.status == ToolCall.Status.INVALID]


def _essence(call: ToolCall) -> tuple[str, str, str]:
    return call.tool_name, call.arguments or call.sent_arguments, call.outcome
