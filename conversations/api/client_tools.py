"""Tools that a client brings. Their calls are mended and checked, then handed back, never run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NoReturn

from conversations.api.errors import invalid
from conversations.api.parameters import FunctionTool
from conversations.api.schemas import SchemaReader
from conversations.turn.judging import judge
from tools.catalog import Entry
from tools.definition import Offer, Tool
from tools.executor import Caller, Cleared
from tools.models import CatalogTool, ToolCall


class HandedOver(Exception):
    """The calls are the answer."""


class ClientEntry(Entry):
    @cached_property
    def offer(self) -> Offer:
        """As the client wrote it: a strict schema needs its nulls, which the catalog's lose."""
        return Offer(self.tool.name, self.tool.description, self.tool.parameters)


def entries(tools: Sequence[FunctionTool], schemas: SchemaReader) -> list[Entry]:
    found: dict[str, Entry] = {}
    for number, function in enumerate(tool.function for tool in tools):
        param = f"tools[{number}].function"
        if function.name in found:
            raise invalid(f"{param}.name", f"two tools are named {function.name}.")
        sent = {"type": "object", "properties": {}} | function.parameters
        if sent["type"] != "object":
            raise invalid(f"{param}.parameters", "its type must be 'object'.")
        schema = schemas.read(sent, f"{param}.parameters")
        tool = Tool(
            function.name, function.description, schema.inlined, False, schema.check, _never
        )
        found[function.name] = ClientEntry(CatalogTool(name=function.name), tool)
    return list(found.values())


@dataclass
class ClientStore:
    caller: Caller
    tools: list[Entry]
    accepted: list[ToolCall] = field(default_factory=list)
    unmended: list[ToolCall] = field(default_factory=list)
    """The invalid calls that came with the first valid ones, less those written again since."""

    async def record(self, calls: Sequence[ToolCall], offered: Sequence[str]) -> list[Cleared]:
        valid = [each.call for each in judge(self.caller, self.tools, calls, offered)]
        # Asked to mend one call, a model may write another of the same round again.
        earlier = [(call.tool_name, call.parsed_arguments) for call in self.accepted]
        new = [call for call in valid if (call.tool_name, call.parsed_arguments) not in earlier]
        if not self.accepted:
            self.unmended = [call for call in calls if call not in valid]
        else:
            for call in new:
                if same_tool := [old for old in self.unmended if old.tool_name == call.tool_name]:
                    self.unmended.remove(same_tool[0])
        self.accepted += new
        if self.accepted and not self.unmended:
            raise HandedOver
        for call in valid:
            call.status, call.result = ToolCall.Status.SUCCEEDED, "Accepted."
        return []

    async def release(self, approved: Sequence[ToolCall]) -> list[Cleared]:
        _never()

    async def run(self, cleared: Cleared, caller: Caller, progress: Callable[[str], None]) -> None:
        _never()


def _never() -> NoReturn:
    raise RuntimeError("A client's tools run on the client.")
