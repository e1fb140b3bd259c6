"""OpenAI's strict mode, which takes only closed objects whose properties are all required."""

from typing import Any

from tools.definition import Schema

KEYWORDS = frozenset(
    {"type", "description", "enum", "const", "properties", "required", "items", "anyOf"}
    | {"additionalProperties", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}
    | {"multipleOf", "minItems", "maxItems", "pattern", "format", "title", "default"}
)
FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")


class NotStrict(Exception):
    """Strict mode can't express the schema."""


def strict_parameters(parameters: Schema) -> Schema | None:
    """The same parameters, with null standing for one that is left out."""
    try:
        return _strict(parameters) if parameters.get("type") == "object" else None
    except NotStrict:
        return None


def without_stand_ins(value: Any, schema: Any) -> Any:
    """Arguments as the tool's own schema has them: a null that meant "left out" is left out."""
    if not isinstance(schema, dict):
        return value
    if isinstance(value, list):
        return [without_stand_ins(item, schema.get("items")) for item in value]
    if not isinstance(value, dict):
        return value
    properties, required = schema.get("properties", {}), schema.get("required", ())
    return {
        name: without_stand_ins(item, properties.get(name))
        for name, item in value.items()
        if item is not None or name in required or name not in properties
    }


def _strict(schema: Any) -> Schema:
    if not (isinstance(schema, dict) and schema.keys() <= KEYWORDS):
        raise NotStrict
    if not schema.keys() & {"type", "anyOf"} or schema.get("format", "date") not in FORMATS:
        raise NotStrict
    result = {key: value for key, value in schema.items() if key != "default"}
    if "anyOf" in schema:
        # Nobody could tell which of the choices a null came from.
        if any(_has_optional(choice) for choice in schema["anyOf"]):
            raise NotStrict
        result["anyOf"] = [_strict(choice) for choice in schema["anyOf"]]
    if _is_a(schema, "array"):
        result["items"] = _strict(schema.get("items"))
    if _is_a(schema, "object"):
        if "properties" not in schema or schema.get("additionalProperties", False) is not False:
            raise NotStrict
        required, properties = schema.get("required", ()), {}
        for name, each in schema["properties"].items():
            properties[name] = _strict(each) if name in required else _or_null(_strict(each))
        result |= {
            "properties": properties,
            "required": list(properties),
            "additionalProperties": False,
        }
    return result


def _or_null(schema: Schema) -> Schema:
    if any(_is_a(choice, "null") for choice in (schema, *schema.get("anyOf", ()))):
        raise NotStrict  # Null already means something else than "left out".
    return {"anyOf": [schema, {"type": "null"}]}


def _is_a(schema: Schema, kind: str) -> bool:
    return kind in (types if isinstance(types := schema.get("type"), list) else [types])


def _has_optional(schema: Any) -> bool:
    if not isinstance(schema, dict):
        return False
    properties = schema.get("properties", {})
    inner = (*properties.values(), schema.get("items"))
    return bool(properties.keys() - schema.get("required", ())) or any(map(_has_optional, inner))
