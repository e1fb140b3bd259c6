"""Judging calls as the executor does, where none is to be logged."""

from collections.abc import Sequence

from tools import executor
from tools.arguments import resolve_tool_name
from tools.catalog import Entry
from tools.executor import Caller, Cleared
from tools.models import ToolCall


def judge(
    caller: Caller, tools: Sequence[Entry], calls: Sequence[ToolCall], offered: Sequence[str]
) -> list[Cleared]:
    """The valid calls, mended. The others are given their reasons."""
    entries = {entry.row.name: entry for entry in tools}
    cleared = []
    for call in calls:
        resolved = resolve_tool_name(call.sent_name, offered) or ""
        entry = entries.get(call.sent_name) or entries.get(resolved)
        if entry is None:
            executor.refuse_unknown(call, offered)
        elif (keywords := executor.validate(call, entry)) is not None:
            cleared.append(Cleared(call, entry, caller.user, keywords))
    return cleared
