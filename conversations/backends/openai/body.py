"""A request as JSON, with only the parameters that its server takes."""

import base64
import hashlib
import json
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from conversations.backends.openai.dialects import Dialect
from conversations.backends.openai.strict import strict_parameters
from conversations.backends.protocol import ModelRequest, PromptCall, PromptMessage, as_function
from tools.definition import Schema

SAME_EVERYWHERE = ("temperature", "top_p", "presence_penalty", "frequency_penalty", "seed", "stop")
# Not OpenAI's, but the servers that have them agree on their names.
COMMON_ADDITIONS = ("top_k", "min_p")


@dataclass
class Body:
    json: dict[str, Any]
    extras: set[str] = field(default_factory=set)
    """The parameters that Callboard added by itself, and can do without."""
    strict_tools: set[str] = field(default_factory=set)


def body_of(request: ModelRequest, dialect: Dialect, refused: Collection[str]) -> Body:
    options = request.options
    chosen = {name: getattr(options, name) for name in SAME_EVERYWHERE + COMMON_ADDITIONS}
    chosen[dialect.max_tokens] = options.max_tokens
    if dialect.repeat_penalty:
        chosen[dialect.repeat_penalty] = options.repeat_penalty
    extras = {n: value for n, value in _extras(request, dialect).items() if n not in refused}
    body = Body(
        {
            "model": request.model.served_name,
            "messages": list(map(_message, request.messages)),
            "stream": True,
            **{name: value for name, value in chosen.items() if value not in (None, (), [])},
            **extras,
        },
        set(extras),
    )
    is_strict = dialect.schemas == "strict subset" and "strict" not in refused
    for offer in request.tools:
        tool = as_function(offer)
        if is_strict and (parameters := strict_parameters(offer.parameters)):
            tool = as_function(offer, parameters=parameters, strict=True)
            body.strict_tools.add(offer.name)
            body.extras.add("strict")
        body.json.setdefault("tools", []).append(tool)
    if request.schema is not None:
        body.json["response_format"] = _response_format(request.schema, dialect)
    return body


def _extras(request: ModelRequest, dialect: Dialect) -> dict[str, Any]:
    extras: dict[str, Any] = {"stream_options": {"include_usage": True}}
    thinks = request.options.thinking if request.schema is None else False
    if dialect.thinking == "chat_template_kwargs" and thinks is not None:
        extras["chat_template_kwargs"] = {"enable_thinking": thinks}
    if dialect.thinking == "reasoning_effort" and thinks is False:
        extras |= {"reasoning_effort": "none"} if request.model.supports_thinking else {}
    if request.is_careful:
        extras["temperature"] = 0
        if dialect.repeat_penalty:
            extras[dialect.repeat_penalty] = 1
        if dialect.logprobs == "always":
            extras["logprobs"] = True
        elif dialect.logprobs == "without tools" and not request.tools:
            # llama.cpp would otherwise send twenty alternatives with each token.
            extras |= {"logprobs": True, "top_logprobs": 1}
    return extras


def _response_format(schema: Schema, dialect: Dialect) -> dict[str, Any]:
    is_strict = dialect.schemas == "any"
    if dialect.schemas == "strict subset":
        # OpenAI takes no choice at a schema's root, and no object without properties.
        if schema == {"type": "object"} or schema.keys() == {"anyOf"}:
            return {"type": "json_object"}
        is_strict = strict_parameters(schema) == schema
    named = {"name": "reply", "schema": schema, "strict": is_strict}
    return {"type": "json_schema", "json_schema": named}


def _message(message: PromptMessage) -> dict[str, Any]:
    body: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.images:
        body["content"] = [{"type": "text", "text": message.content}] if message.content else []
        for image in message.images:
            url = f"data:{image.media_type};base64,{base64.b64encode(image.data).decode()}"
            body["content"].append({"type": "image_url", "image_url": {"url": url}})
    if message.calls:
        body["tool_calls"] = list(map(_call, message.calls))
    if message.answers:
        body["tool_call_id"] = _call_id(message.answers)
    return body


def _call(call: PromptCall) -> dict[str, Any]:
    # OpenAI refuses a whole chat for one odd name, which another model may have made up.
    name = re.sub(r"[^A-Za-z0-9_-]", "_", call.name)[:64] or "unknown"
    function = {"name": name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}
    return {"id": _call_id(call), "type": "function", "function": function}


def _call_id(call: PromptCall) -> str:
    # Mistral's models take exactly nine letters and digits, which suit every other server too.
    if re.fullmatch("[A-Za-z0-9]{8}", call.id):
        return f"c{call.id}"
    return hashlib.sha256(call.id.encode()).hexdigest()[:9]
