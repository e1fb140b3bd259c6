"""Tools that a turn offers when it needs them, and that work on the turn itself."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from conversations.models import ChatModel
from conversations.turn.choosing.chooser import Chooser
from conversations.turn.prompting import budget, prompt, tokens
from conversations.turn.transcript import Transcript
from tools import ToolContext, ToolError, tool

READ_RESULT = "read_result"


@dataclass(frozen=True)
class Scope:
    transcript: Transcript
    model: ChatModel
    chooser: Chooser


@tool(read_only=True)
async def find_tools(context: ToolContext, keywords: str) -> str:
    """Search for more functions, when none of these fits the task.

    Args:
        keywords: The task in a few English words.
    """
    found = await _scope(context).chooser.find(keywords)
    if not found:
        return "No function matches. Try other words, or answer without one."
    return "You can now call: " + ", ".join(offer.name for offer in found)


@tool(read_only=True)
async def read_result(context: ToolContext, id: str, start: Annotated[int, Field(ge=0)]) -> str:  # noqa: A002
    """Read on in a result that was shortened."""
    scope = _scope(context)
    calls = (part.call for exchange in scope.transcript.exchanges for part in exchange.parts)
    call = next((call for call in calls if call and prompt.short_id(call) == id), None)
    if call is None:
        raise ToolError(f"No result in this chat has the id {id}.")
    if call.is_private:
        context.keep_private()
    rest = call.outcome[start:]
    if not rest:
        raise ToolError(f"That result has only {len(call.outcome)} characters.")
    # Short enough, with its note, not to be shortened in turn.
    page = tokens.head(rest, budget.result_tokens(scope.model) - 60)
    return page + prompt.left_out(call, start + len(page), can_read_on=True)


def _scope(context: ToolContext) -> Scope:
    if not isinstance(context.scope, Scope):
        raise ToolError("This tool works only inside a chat.")
    return context.scope
