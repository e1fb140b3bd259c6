"""A retry in which the server lets the model write only a valid call, or decline to."""

import json
from collections.abc import Sequence

from tools.definition import CallRequest, Offer, Schema

NO_CALL = "none"
INSTRUCTION = """Write the function call for my last message again, correctly, as JSON with "name" \
and "arguments".
{tools}
If no function fits, or I have not given a value that it needs, write {{"name": "none"}}."""

DEMAND = """Write a function call for my last message, as JSON with "name" and "arguments".
{tools}"""


def instruction(offers: Sequence[Offer], *, may_decline: bool = True) -> str:
    # The server enforces the schema but does not show it to the model.
    wording = INSTRUCTION if may_decline else DEMAND
    return wording.format(tools="\n".join(offer.text for offer in offers))


def schema(offers: Sequence[Offer], *, may_decline: bool = True) -> Schema:
    choices = [call_to(offer.name, offer.parameters) for offer in offers]
    if may_decline:  # Without a way out, a model that lacks a value would have to make one up.
        choices.append(with_all({"name": {"const": NO_CALL}}))
    return {"anyOf": choices}


def call_to(tool: str, parameters: Schema) -> Schema:
    return with_all({"name": {"const": tool}, "arguments": parameters})


def with_all(properties: dict[str, Schema]) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}


def read(text: str) -> list[CallRequest] | None:
    """The call, or no call if the model declined. None if the server did not constrain it."""
    try:
        value = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
    match value:
        case {"name": str(name), "arguments": arguments}:
            return [CallRequest(name, arguments)]
        case {"name": name} if name == NO_CALL:
            return []
    return None
