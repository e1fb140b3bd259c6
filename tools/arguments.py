"""Arguments as models send them, made to fit a schema wherever that has one meaning."""

import json
import math
import re
from collections.abc import Collection, Iterable
from typing import Any

from tools.definition import Arguments, InvalidArguments, Schema

MAX_CHARACTERS = 200_000
MAX_DEPTH = 32

# No separators: "1,234" and "1.234,5" mean different numbers in different places.
NUMBER = re.compile(r"[+-]?(\d{1,300}(\.\d*)?|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)
TRUTHS = {"true": True, "false": False, "yes": True, "no": False}
WRAPPERS = ("arguments", "parameters", "properties", "args", "kwargs", "input")
JSON_TYPES: dict[type, str] = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    list: "array",
    dict: "object",
    type(None): "null",
}


def only_match(sent: str, names: Iterable[str]) -> str | None:
    """The one name that differs from what was sent in letter case and punctuation alone."""
    wanted = letters(sent)
    matches = [name for name in names if wanted and letters(name) == wanted]
    return matches[0] if len(matches) == 1 else None


def resolve_tool_name(sent: str, offered: Collection[str]) -> str | None:
    """The offered tool that a name means, allowing for a namespace and leftover control tokens."""
    if sent in offered:
        return sent
    name = re.sub(r":\d+$", "", sent.partition("<|")[0].strip())
    return only_match(name, offered) or only_match(re.split("[.:/=]", name)[-1], offered)


def coerce(sent: Any, schema: Schema) -> tuple[Arguments, list[str]]:
    """The arguments, and a note of each change. What can't be mended is left for the validator."""
    repairs: list[str] = []
    if sent is None or sent in ("", []):
        sent = {}
    if isinstance(sent, str) and isinstance(parsed := _parse(sent), dict):
        sent = parsed
        repairs.append("Read the arguments from a string.")
    if not isinstance(sent, dict):
        raise InvalidArguments("the arguments must be a JSON object")
    _check_size(sent)
    if len(sent) == 1:
        [(key, inner)] = sent.items()
        if key in WRAPPERS and key not in schema.get("properties", {}) and isinstance(inner, dict):
            sent = inner
            repairs.append(f"Took the arguments out of “{key}”.")
    if holder := _only_holder(sent, schema):
        sent = {holder: sent}
        repairs.append(f"Put the arguments into “{holder}”.")
    return _coerce_object(sent, schema, "", repairs), repairs


def _only_holder(sent: Arguments, schema: Schema) -> str | None:
    """A tool's one parameter, if it is an object whose fields were sent without it."""
    match list(schema.get("properties", {}).items()):
        case [(str(name), {"properties": dict(fields)})] if sent and name not in sent:
            is_open = schema.get("additionalProperties")
            return name if sent.keys() <= fields.keys() and not is_open else None
    return None


def _coerce_object(sent: Arguments, schema: Schema, path: str, repairs: list[str]) -> Arguments:
    properties = schema.get("properties", {})
    result = {}
    for key, value in sent.items():
        name = key
        if key not in properties and not schema.get("additionalProperties"):
            match = only_match(key, properties)
            if match and match not in sent and match not in result:
                name = match
                repairs.append(f"Renamed {path}{key} to {name}.")
        child = properties.get(name, schema.get("additionalProperties"))
        if not isinstance(child, dict):
            result[name] = value
        elif name not in schema.get("required", ()) and _is_blank(value, child):
            repairs.append(f"Left out {path}{name}, which was empty.")
        else:
            result[name] = _coerce(value, child, f"{path}{name}", repairs)
    return result


def _is_blank(value: Any, schema: Schema) -> bool:
    return (value is None or value == "") and not any(_fits(value, c) for c in _choices(schema))


def _coerce(value: Any, schema: Schema, path: str, repairs: list[str]) -> Any:
    choices = _choices(schema)
    if not any(_fits(value, choice) for choice in choices):
        readings = [r for choice in choices for r in _readings(value, choice) if _fits(r, choice)]
        if readings and all(reading == readings[0] for reading in readings):
            repairs.append(f"Read {path} {_brief(value)} as {_brief(readings[0])}.")
            value = readings[0]
    fitting = [choice for choice in choices if _fits(value, choice)]
    if len(fitting) != 1:
        return value
    if isinstance(value, dict):
        return _coerce_object(value, fitting[0], f"{path}.", repairs)
    if isinstance(value, list) and isinstance(items := fitting[0].get("items"), dict):
        return [_coerce(item, items, f"{path}.{n}", repairs) for n, item in enumerate(value)]
    return value


def _choices(schema: Schema) -> list[Schema]:
    """The schema as alternatives that each have at most one type."""
    if "type" not in schema and (nested := schema.get("anyOf") or schema.get("oneOf")):
        return [choice for child in nested if isinstance(child, dict) for choice in _choices(child)]
    if isinstance(schema.get("type"), list):
        return [schema | {"type": kind} for kind in schema["type"]]
    return [schema | {"enum": [schema["const"]]} if "const" in schema else schema]


def _fits(value: Any, choice: Schema) -> bool:
    kind = JSON_TYPES[type(value)]
    wanted = choice.get("type", kind)
    if kind != wanted and (kind, wanted) != ("integer", "number"):
        return False
    return "enum" not in choice or value in choice["enum"]


def _readings(value: Any, choice: Schema) -> list[Any]:
    """What else the value could be saying. The caller keeps those that fit."""
    if isinstance(value, dict) and value.keys() - {"type", "description"} == {"value"}:
        # Some models echo the schema around the value. A "type" such as "lb" is something else.
        return [value["value"]] if value.get("type") in (None, *JSON_TYPES.values()) else []
    if choice.get("type") == "array":
        parsed = _parse(value) if isinstance(value, str) else None
        if isinstance(parsed, list):
            return [parsed]
        could_be_several = isinstance(value, str) and re.search(r"[,;\[\n]", value)
        return [] if could_be_several or str(value).lower() in ("", "none", "null") else [[value]]
    if isinstance(value, str):
        return _text_readings(value.strip(), choice)
    if type(value) is int:
        return [str(value)]
    # A fraction never becomes text: version 3.10 would arrive as "3.1".
    if type(value) is float and value.is_integer() and abs(value) < 2**53:
        return [int(value)]
    return value if isinstance(value, list) and len(value) == 1 else []


def _text_readings(text: str, choice: Schema) -> list[Any]:
    options = [option for option in choice.get("enum", ()) if isinstance(option, str)]
    if options:
        return [option for option in options if _words(option) == _words(text)]
    if NUMBER.fullmatch(text):
        whole, _, fraction = text.partition(".")
        if whole.lstrip("+-").isdigit() and fraction in ("", "0", "00"):
            return [int(whole)]
        return [float(text)] if math.isfinite(float(text)) else []
    if text.lower() in TRUTHS:
        return [TRUTHS[text.lower()]]
    if text.lower() in ("null", "none"):
        return [None]
    return [parsed] if isinstance(parsed := _parse(text), dict) else []


def _parse(text: str) -> Any:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    _check_size(value)
    return value


def _check_size(value: Any) -> None:
    level = [value]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for item in level
            if isinstance(item, dict | list)
            for child in (item.values() if isinstance(item, dict) else item)
        ]
    if level:
        raise InvalidArguments(f"the arguments are nested more than {MAX_DEPTH} deep")
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    except ValueError:
        raise InvalidArguments("a number in them is not finite") from None
    if len(text) > MAX_CHARACTERS:
        raise InvalidArguments(f"the arguments are longer than {MAX_CHARACTERS:,} characters")


def letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _words(option: str) -> list[str]:
    # Signs stay, since "C", "C#" and "C++" are three options, and so are "A" and "A-".
    return re.split(r"(?<=\w)[\s_-](?=\w)", option.casefold())


def _brief(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 60 else f"{text[:59]}…"
