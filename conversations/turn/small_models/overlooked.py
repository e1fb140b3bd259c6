"""Values that a user gave and a small model left out of its call, or wrote others for.

The model is asked for them once more. What it then writes counts only if the message has it.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from conversations.turn.choosing import words
from tools.definition import Arguments, Offer, Schema

MAX_CALLS = 4
MAX_MESSAGE_CHARACTERS = 2000
NUMBER = re.compile(r"(?<![\w.,])\d+(?:,\d{3})*(?:\.\d+)?")
QUANTITY = re.compile(rf"({NUMBER.pattern})[ -]?([^\W\d]+)")


@dataclass(frozen=True)
class Leftovers:
    """What a message says that none of its calls carries."""

    message: str
    used: str
    numbers: set[float]

    @classmethod
    def of(cls, message: str, calls: Sequence[Arguments]) -> "Leftovers":
        message = message if len(message) <= MAX_MESSAGE_CHARACTERS else ""
        used = json.dumps([list(leaves(call)) for call in calls], ensure_ascii=False)
        carried = {round(n * scale, 6) for n in numbers_in(used) for scale in (1, 100, 1e-3, 1e-6)}
        return cls(message, used, numbers_in(message) - carried)

    def to_replace(self, offer: Offer, unsure: Arguments) -> dict[str, Schema]:
        """The message's one unused number, for a parameter in its unit that got an unsure one."""
        quantities = QUANTITY.findall(self.message) if len(self.numbers) == 1 else []
        asked = {}
        for name, value in unsure.items():
            schema = offer.parameters["properties"][name]
            if not isinstance(schema, dict) or "enum" in schema:
                continue
            units = words.stems(f"{name} {schema.get('description', '')}")
            in_unit = " ".join(number for number, unit in quantities if words.stems(unit) & units)
            for number in numbers_in(in_unit) & self.numbers:
                # A multiple or a whole fraction was worked out: "half of my 100 dollars".
                if value and number and value % number and number % value:
                    asked[name] = {"enum": [int(number) if number.is_integer() else number]}
        return asked

    def to_add(self, offer: Offer, arguments: Arguments, hesitated: bool) -> dict[str, Schema]:
        """The optional parameters, left out of the call, that these could be for."""
        said = words.stems(self.message)
        unspent = said - words.stems(f"{self.used} {offer.name} {offer.description}")

        def could_take_one(name: str, schema: Schema) -> bool:
            if _takes_numbers(schema):
                return bool(self.numbers)
            options = schema.get("enum") or _items(schema).get("enum", ())
            is_described = unspent & words.stems(schema.get("description", ""))
            is_free_text = schema.get("type") == "string" and not options
            return bool(
                words.stems(name) <= said
                or any(map(self._is_spare, options))
                or (is_described and schema.get("type") == "string")
                or (hesitated and unspent and is_free_text)
            )

        given = (*arguments, *offer.parameters.get("required", ()))
        return {
            name: {"anyOf": [schema, {"type": "null"}]}
            for name, schema in offer.parameters.get("properties", {}).items()
            if name not in given and isinstance(schema, dict) and could_take_one(name, schema)
        }

    def contain(self, name: str, value: Any) -> bool:
        if value is True:
            return words.stems(name) <= words.stems(self.message)
        values = list(leaves(value))
        return any(map(self._is_spare, values)) and all(map(self._is_said, values))

    def _is_said(self, value: Any) -> bool:
        if isinstance(value, str):
            return bool(stems := words.stems(value)) and stems <= words.stems(self.message)
        return type(value) in (int, float) and value in numbers_in(self.message)

    def _is_spare(self, value: Any) -> bool:
        if isinstance(value, str):
            return self._is_said(value) and not words.stems(value) & words.stems(self.used)
        return type(value) in (int, float) and value in self.numbers


def numbers_in(text: str) -> set[float]:
    return {float(number.replace(",", "")) for number in NUMBER.findall(text)}


def _items(schema: Schema) -> Schema:
    return items if isinstance(items := schema.get("items"), dict) else {}


def _takes_numbers(schema: Any) -> bool:
    if not isinstance(schema, dict):
        return False
    children = (*schema.get("properties", {}).values(), schema.get("items"))
    return schema.get("type") in ("integer", "number") or any(map(_takes_numbers, children))


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from leaves(child)
    else:
        yield value
