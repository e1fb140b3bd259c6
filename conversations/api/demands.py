"""A request, read and checked as far as it can be without the database."""

import json
from dataclasses import dataclass

from pydantic_core import from_json

from conversations.api import client_tools, history, parameters
from conversations.api.history import History
from conversations.api.parameters import Parameters, ResponseFormat
from conversations.api.schemas import ClientSchema, SchemaReader
from tools.catalog import Entry
from tools.definition import InvalidArguments

IN_JSON = "Your final answer must be a JSON object, and nothing else."
IN_SHAPE = "Your final answer must be JSON that fits this schema, and nothing else:\n{schema}"


@dataclass(frozen=True)
class Format:
    schema: ClientSchema
    instruction: str
    """A server enforces the schema but does not show it to the model."""

    def fault_in(self, text: str) -> str:
        try:
            self.schema.check(from_json(text, allow_inf_nan=False))
        except (ValueError, InvalidArguments) as error:
            return str(error)
        return ""


@dataclass(frozen=True)
class Demands:
    parameters: Parameters
    history: History
    own_tools: list[Entry]
    format: Format | None


def read(body: bytes) -> Demands:
    sent, schemas = parameters.read(body), SchemaReader()
    tools = client_tools.entries(sent.tools, schemas)
    return Demands(sent, history.read(sent.messages), tools, _format(sent.response_format, schemas))


def _format(wanted: ResponseFormat | None, schemas: SchemaReader) -> Format | None:
    if wanted is None or wanted.type == "text":
        return None
    if not (wanted.json_schema and wanted.json_schema.shape):
        return Format(schemas.read({"type": "object"}, "response_format"), IN_JSON)
    schema = schemas.read(wanted.json_schema.shape, "response_format.json_schema.schema")
    shown = IN_SHAPE.format(schema=json.dumps(schema.sent, ensure_ascii=False))
    return Format(schema, f"{shown}\n{wanted.json_schema.description}".strip())
