"""The one callable behind the row of every MCP tool."""

from dataclasses import replace
from typing import Any

from pydantic import BaseModel, Field

from tools import ToolContext, tool
from tools.definition import Arguments, Tool
from tools.mcp import pool
from tools.mcp.facts import Facts, without_patterns
from tools.signature import with_options
from tools.validation import schema_binder


class McpSettings(BaseModel):
    read_only: bool = Field(
        False,
        description="It changes nothing, so it may run without asking the user.",
    )


def _for_row(kind: Tool, settings: McpSettings, text: str) -> Tool:
    facts = Facts.read(text)
    parameters = facts.parameters()
    check = schema_binder(without_patterns(parameters))

    async def call(arguments: Arguments, context: ToolContext) -> Any:
        return await pool.call(facts, arguments, settings.read_only, context.progress)

    return replace(
        kind,
        description=facts.description.strip() or facts.name,
        parameters=parameters,
        read_only=settings.read_only,
        # In one piece, since a server's parameter can have any name, "context" too.
        bind=lambda arguments: {"arguments": check(arguments)},
        function=call,
    )


@with_options(for_row=_for_row)
@tool(settings=McpSettings)
async def mcp_tool(context: ToolContext) -> Any:
    """A tool of an MCP server."""
    raise NotImplementedError("Each row has a function of its own.")
