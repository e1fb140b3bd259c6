"""The kind of tool that calls an HTTP API. Each row is one request."""

from typing import Any, Literal, Self

from pydantic import BaseModel, Field, SecretStr, field_validator, model_validator

from tools import PersonalSecret, ToolContext, tool
from tools.definition import Tool
from tools.signature import with_options

LINES: dict[str, Any] = {"multiline": True}


class HttpSettings(BaseModel):
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"] = "GET"
    url: str = Field(
        description="Such as https://shop.example.com/orders/{number}. Each {gap} is a parameter."
    )
    parameters: str = Field(
        "",
        json_schema_extra=LINES,
        description="One a line, as `number: The order's number.` or as "
        "`limit: {type: integer, optional: true}`. Those with no gap go in the query of a GET or "
        "DELETE, and otherwise in a JSON body.",
    )
    headers: str = Field(
        "",
        json_schema_extra=LINES,
        description="One a line, such as `Authorization: Bearer {secret}`. "
        "Write {personal_secret} for a token that each user enters for themselves.",
    )
    secret: SecretStr = Field(SecretStr(""), description="Fills {secret}.")
    personal_secret: PersonalSecret = SecretStr("")
    keep: str = Field(
        "", description="The part of a JSON reply to keep, in JMESPath: items[].{name: name}"
    )
    read_only: bool | None = Field(
        None, description="Whether it changes nothing, and so runs unasked. By default, a GET does."
    )

    @property
    def only_reads(self) -> bool:
        return self.method == "GET" if self.read_only is None else self.read_only

    @field_validator("keep")
    @classmethod
    def _is_jmespath(cls, expression: str) -> str:
        import jmespath

        return expression and jmespath.compile(expression).expression

    @model_validator(mode="after")
    def _makes_a_request(self) -> Self:
        from tools.builtin.http import calling

        calling.template_of(self)
        return self


def _for_row(kind: Tool, settings: HttpSettings, facts: str) -> Tool:
    from tools.builtin.http import calling

    return calling.row_tool(kind, settings)


@with_options(for_row=_for_row, parameters={"type": "object"})
@tool(settings=HttpSettings)
async def http_request(context: ToolContext, arguments: dict[str, Any]) -> Any:
    """Call an HTTP API."""
    from tools.builtin.http import calling

    return await calling.call(context.settings, arguments)
