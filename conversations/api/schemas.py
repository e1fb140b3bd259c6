"""JSON schemas that a client brings. They are checked before any work is spent on them."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from conversations.api.errors import invalid
from conversations.api.validation import MAX_PATTERNS, checker
from tools.definition import Schema
from tools.schema import inline_references, look_up, map_children

# With each `$ref` written out.
MAX_CHARACTERS = 100_000
MAX_CHARACTERS_IN_ALL = 1_000_000
MAX_DEPTH = 64
ENFORCED = {
    *("type", "enum", "const", "anyOf", "allOf", "properties", "required", "additionalProperties"),
    *("items", "prefixItems", "minItems", "maxItems", "uniqueItems", "minLength", "maxLength"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("pattern", "format"),
}
# Under `not`, whatever is checked loosely would refuse too much.
EXACT = {"type", "enum", "const", "required"}


@dataclass(frozen=True)
class ClientSchema:
    sent: Schema
    inlined: Schema
    check: Callable[[Any], Any]
    """Gives the value back, or raises InvalidArguments."""


class SchemaReader:
    """For one request, whose schemas share a limit."""

    def __init__(self) -> None:
        self.room = MAX_CHARACTERS_IN_ALL

    def read(self, schema: Schema, param: str) -> ClientSchema:
        try:
            self.room -= _expanded_size(schema)
            if self.room < 0:
                raise ValueError(f"the schemas exceed {MAX_CHARACTERS_IN_ALL:,} characters in all")
            return _prepared(json.dumps(schema, allow_nan=False))
        except (TypeError, ValueError) as error:
            raise invalid(param, f"{str(error)[:300]}.") from None


def _expanded_size(root: Schema) -> int:
    size, patterns = 0, set[str]()
    unseen: list[tuple[Any, int, tuple[str, ...]]] = [(root, 0, ())]
    while unseen:
        value, depth, within = unseen.pop()
        size += 4 + (len(value) if isinstance(value, str) else 0)
        if size > MAX_CHARACTERS:
            raise ValueError(f"it is longer than {MAX_CHARACTERS:,} characters")
        if depth > MAX_DEPTH:
            raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
        if isinstance(value, dict):
            if isinstance(pattern := value.get("pattern"), str):
                patterns.add(pattern)
            if len(patterns) > MAX_PATTERNS:
                raise ValueError(f"it has more than {MAX_PATTERNS} different patterns")
            if isinstance(reference := value.get("$ref"), str) and reference not in within:
                unseen.append((look_up(root, reference), depth + 1, (*within, reference)))
            value = [*value, *value.values()]
        if isinstance(value, list):
            unseen += [(child, depth + 1, within) for child in value[:MAX_CHARACTERS]]
    return size


# Clients send the same tools with every request, and checking one takes milliseconds.
@lru_cache(maxsize=256)
def _prepared(text: str) -> ClientSchema:
    import jsonschema

    sent = json.loads(text)
    try:
        inlined = inline_references(sent)
        enforced = _enforced(inlined)
        # With formats checked, it would refuse a pattern that Python's `re` can't read.
        jsonschema.Draft202012Validator.check_schema(enforced, jsonschema.FormatChecker([]))
    except jsonschema.SchemaError as error:
        raise ValueError(f"it is not a JSON schema: {error.message}") from None
    except AttributeError:
        raise ValueError("it is not a JSON schema: 'properties' must be an object") from None
    return ClientSchema(sent, inlined, checker(enforced))


def _enforced(schema: Schema) -> Schema:
    """What is left out only ever lets more through."""
    kept = {key: value for key, value in schema.items() if key in ENFORCED}
    if "oneOf" in schema:
        kept.setdefault("anyOf", schema["oneOf"])
    if isinstance(opposite := schema.get("not"), dict) and opposite.keys() <= EXACT:
        kept["not"] = opposite
    if "patternProperties" in schema:
        kept.pop("additionalProperties", None)
    if isinstance(kept.get("items"), list):  # A tuple, as drafts before 2020 write it.
        kept["prefixItems"] = kept.pop("items")
    return map_children(kept, _enforced)
