"""JSON schemas, reshaped so that what they say reaches the model."""

from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import unquote

from tools.definition import Schema
from tools.readable import as_text

MAX_EXPANSIONS = 2000

# Ollama drops these keywords, so the description has to carry them.
SPELLED_OUT = {
    "minimum": "At least {}.",
    "exclusiveMinimum": "More than {}.",
    "maximum": "At most {}.",
    "exclusiveMaximum": "Less than {}.",
    "multipleOf": "A multiple of {}.",
    "minLength": "At least {} characters.",
    "maxLength": "At most {} characters.",
    "minItems": "At least {} items.",
    "maxItems": "At most {} items.",
    "pattern": "Matches {}.",
    "default": "Default: {}.",
}
FORMATS = {"date": "YYYY-MM-DD", "time": "HH:MM:SS", "date-time": "YYYY-MM-DDTHH:MM:SS"}
KEPT = ("type", "description", "enum", "items", "prefixItems", "anyOf", "properties", "required")


def map_children(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    """A copy of the schema with `change` applied to each schema directly inside it."""

    def changed(child: Any) -> Any:
        return change(child) if isinstance(child, dict) else child

    result = dict(schema)
    for key, value in schema.items():
        if key in ("items", "additionalProperties", "not"):
            result[key] = changed(value)
        elif key in ("anyOf", "oneOf", "allOf", "prefixItems"):
            result[key] = [changed(child) for child in value]
        elif key == "properties":
            result[key] = {name: changed(child) for name, child in value.items()}
    return result


def inline_references(root: Schema, within: Schema | None = None) -> Schema:
    """Put each local `$ref` in its place. A type inside itself becomes a plain object there."""
    expansions = 0

    def inline(schema: Schema, open_references: tuple[str, ...]) -> Schema:
        nonlocal expansions
        own = {k: v for k, v in schema.items() if k not in ("$ref", "$defs", "definitions")}
        own = map_children(own, lambda child: inline(child, open_references))
        reference = schema.get("$ref")
        if not isinstance(reference, str):
            return own
        if reference in open_references:
            return {"type": "object"} | own
        expansions += 1
        if expansions > MAX_EXPANSIONS:
            raise TypeError(f"its schema expands to more than {MAX_EXPANSIONS} references")
        return inline(look_up(within or root, reference), (*open_references, reference)) | own

    return inline(root, ())


def look_up(root: Schema, reference: str) -> Schema:
    start, *steps = reference.split("/")
    target: Any = root if start == "#" else None
    for step in steps:
        key = unquote(step).replace("~1", "/").replace("~0", "~")
        if isinstance(target, list):
            target = {str(index): item for index, item in enumerate(target)}
        target = target.get(key) if isinstance(target, dict) else None
    if not isinstance(target, dict):
        raise TypeError(f"its schema refers to {reference}, which it does not contain")
    return target


def merge_all_of(schema: Schema) -> Schema:
    merged = {key: value for key, value in schema.items() if key != "allOf"}
    for part in (merge_all_of(p) for p in schema.get("allOf", ()) if isinstance(p, dict)):
        properties = part.get("properties", {}) | merged.get("properties", {})
        required = list(dict.fromkeys([*part.get("required", ()), *merged.get("required", ())]))
        merged = part | merged
        merged |= {"properties": properties, "required": required} if properties else {}
    return merged


def for_model(parameters: Schema, descriptions: Mapping[str, str] | None = None) -> Schema:
    """The schema that a model is sent, with the admin's descriptions in place of the code's."""
    properties = {
        name: child | {"description": descriptions[name]}
        if descriptions and descriptions.get(name) and isinstance(child, dict)
        else child
        for name, child in parameters.get("properties", {}).items()
    }
    required = parameters.get("required", [])
    return _plain({"type": "object", "properties": properties, "required": required})


def _plain(schema: Schema) -> Schema:
    schema = merge_all_of(schema)
    choices = schema.get("anyOf") or schema.get("oneOf") or []
    # "Or null" costs tokens and tempts small models; leaving the parameter out says the same.
    choices = [c for c in choices if isinstance(c, dict) and c.get("type") != "null"]
    schema = {k: v for k, v in schema.items() if k not in ("anyOf", "oneOf")}
    if len(choices) == 1:
        return _plain(choices[0] | schema)
    if choices:
        schema["anyOf"] = choices
    if "const" in schema:
        schema["enum"] = [schema["const"]]

    notes = [schema.get("description", "")]
    if isinstance(values := schema.get("additionalProperties"), dict) and "type" in values:
        notes.append(f"Each value is of type {values['type']}.")
    if "format" in schema:
        notes.append(f"Format: {FORMATS.get(schema['format'], schema['format'])}.")
    for keyword, wording in SPELLED_OUT.items():
        if schema.get(keyword) not in (None, "", [], {}):
            notes.append(wording.format(as_text(schema[keyword])))
    schema["description"] = " ".join(filter(None, notes))
    kept = {key: schema[key] for key in KEPT if schema.get(key) not in (None, "", [])}
    return map_children(kept, _plain)
