"""The body of a request for a completion. What is not named here is refused, by its name."""

from typing import Annotated, Any, Literal

import pydantic
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import from_json

from conversations.api.errors import ApiError, invalid, unsupported
from conversations.backends.protocol import Options

MAX_BODY_BYTES = 32_000_000
# Parsed, an empty list takes 25 times the room of its text.
MAX_VALUES = 1_000_000
MAX_MESSAGES = 10_000
MAX_TOOLS = 512
MAX_STOPS = 64

IGNORED = {
    *("user", "store", "metadata", "safety_identifier", "service_tier", "prediction"),
    *("prompt_cache_key", "prompt_cache_options", "prompt_cache_retention"),
}
# Clients send these values unasked, and they change nothing.
NEUTRAL: dict[str, object] = {
    "n": 1,
    "logprobs": False,
    "top_logprobs": 0,
    "logit_bias": {},
    "modalities": ["text"],
    "verbosity": "medium",
    "functions": [],
}


def _listed(kind: str) -> BeforeValidator:
    return BeforeValidator(lambda v: [{"type": kind, kind: v}] if isinstance(v, str) else v)


Penalty = Annotated[float | None, Field(ge=-2, le=2)]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
TokenCount = Annotated[int | None, Field(ge=1, lt=2**31)]


class Shape(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def null_is_absent(cls, sent: Any) -> Any:
        return {k: v for k, v in sent.items() if v is not None} if isinstance(sent, dict) else sent


class ImageUrl(Shape):
    url: str


class ContentPart(Shape):
    type: Literal["text", "refusal", "image_url"]
    text: str = ""
    refusal: str = ""
    image_url: ImageUrl | None = None


class CalledFunction(Shape):
    name: str = Field(max_length=200)
    arguments: str = "{}"


class PastCall(Shape):
    id: str = ""
    function: CalledFunction


class Message(Shape):
    """Clients echo back whatever else they were sent, so other fields are passed over."""

    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: Annotated[list[ContentPart], Field(fail_fast=True), _listed("text")] = []
    name: str = ""
    tool_calls: list[PastCall] = Field([], fail_fast=True)
    tool_call_id: str = ""


class Function(Shape):
    name: str = Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")
    description: str = ""
    parameters: dict[str, Any] = {}


class FunctionTool(Shape):
    type: Literal["function"] = "function"
    function: Function


class AllowedTools(Shape):
    mode: Literal["auto", "required"]
    tools: list[FunctionTool] = Field(max_length=MAX_TOOLS, fail_fast=True)


class ToolChoice(Shape):
    type: Literal["none", "auto", "required", "function", "allowed_tools"]
    function: Function | None = None
    allowed_tools: AllowedTools | None = None

    @model_validator(mode="before")
    @classmethod
    def from_a_word(cls, sent: Any) -> Any:
        return {"type": sent} if isinstance(sent, str) else sent

    @property
    def needs_a_call(self) -> bool:
        mode = self.allowed_tools.mode if self.allowed_tools else self.type
        return mode in ("required", "function")

    @property
    def names(self) -> list[str] | None:
        """The only tools that may be called. None leaves them all."""
        if self.function:
            return [self.function.name]
        if self.allowed_tools:
            return [tool.function.name for tool in self.allowed_tools.tools]
        return [] if self.type == "none" else None


class JsonSchema(Shape):
    description: str = ""
    shape: dict[str, Any] = Field({}, alias="schema")


class ResponseFormat(Shape):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: JsonSchema | None = None


class StreamOptions(Shape):
    include_usage: bool = False


class Parameters(Shape):
    model: str = Field(min_length=1, max_length=300)
    messages: list[Message] = Field(min_length=1, max_length=MAX_MESSAGES, fail_fast=True)
    stream: bool = False
    stream_options: StreamOptions | None = None
    tools: list[FunctionTool] = Field([], max_length=MAX_TOOLS, fail_fast=True)
    tool_choice: ToolChoice = Field(default_factory=lambda: ToolChoice(type="auto"))
    parallel_tool_calls: bool = True
    response_format: ResponseFormat | None = None
    max_tokens: TokenCount = None
    max_completion_tokens: TokenCount = None
    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, ge=0, le=1)
    top_k: int | None = Field(None, ge=-1, lt=2**31)
    min_p: float | None = Field(None, ge=0, le=1)
    presence_penalty: Penalty = None
    frequency_penalty: Penalty = None
    repeat_penalty: float | None = Field(None, ge=0, le=2)
    seed: int | None = Field(None, ge=-(2**63), lt=2**63)
    stop: Annotated[
        list[str],
        Field(max_length=MAX_STOPS, fail_fast=True),
        BeforeValidator(lambda stop: [stop] if isinstance(stop, str) else stop),
    ] = []
    reasoning_effort: Effort | None = None

    def over(self, defaults: Options) -> Options:
        chosen: dict[str, Any] = {name: getattr(self, name, None) for name in vars(defaults)} | {
            "stop": list(filter(None, self.stop)) or None,
            "max_tokens": self.max_completion_tokens or self.max_tokens,
            # A model thinks or it does not, so each effort gets the nearer of the two.
            "thinking": self.reasoning_effort and self.reasoning_effort not in ("none", "minimal"),
        }
        return Options(**vars(defaults) | {k: v for k, v in chosen.items() if v is not None})


def read(body: bytes) -> Parameters:
    if sum(map(body.count, b",[{")) > MAX_VALUES:
        raise too_large(f"{MAX_VALUES:,} commas and brackets")
    try:
        # It also refuses nesting past 200 levels.
        sent = from_json(body, allow_inf_nan=False)
    except ValueError as error:
        raise ApiError(f"The body is not valid JSON: {error}.", code="invalid_json") from None
    if not isinstance(sent, dict):
        raise ApiError("The body must be a JSON object.", code="invalid_json")
    for name, value in sent.items():
        is_known = name in Parameters.model_fields or name in IGNORED
        if not is_known and value not in (None, NEUTRAL.get(name)):
            raise unsupported(name[:100])
    try:
        parameters = Parameters.model_validate(sent)
    except pydantic.ValidationError as error:
        raise _explain(error) from None
    for name in ("tool_choice", "response_format"):
        _check_tagged(name, getattr(parameters, name))
    return parameters


def too_large(limit: str) -> ApiError:
    return ApiError(f"A request can have at most {limit}.", code="request_too_large", status=413)


def _check_tagged(param: str, shape: ToolChoice | ResponseFormat | None) -> None:
    """Such an object has the field that its `type` names, and no other."""
    for name, value in shape or ():
        if shape and name != "type" and (value is not None) != (shape.type == name):
            raise invalid(f"{param}.{name}", f"it goes with the type '{name}', and only with it.")


def _explain(error: pydantic.ValidationError) -> ApiError:
    first = error.errors(include_url=False, include_input=False)[0]
    param = "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in first["loc"])[1:]
    if first["type"] == "missing":
        return ApiError(f"Missing '{param}'.", param, "missing_required_parameter")
    return invalid(
        param, "it must be an object." if first["type"] == "model_type" else f"{first['msg']}."
    )
