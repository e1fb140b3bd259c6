"""Values that a small model made up: the chat does not have them, and the model was not sure.

A value that it works out, such as 0.08 from "8%", comes with a high probability; one that it
guesses is one of many. Longer text is never judged: a query or a note is the model's to write.
"""

import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import accumulate
from typing import Any

from conversations.backends.protocol import Token
from conversations.turn.choosing import words
from conversations.turn.small_models.overlooked import numbers_in
from tools.definition import Arguments, Offer, Schema

# What is less likely than this is a guess. A name has more spellings than a number has.
LEAST = 0.5
LEAST_FOR_A_NAME = 0.2
MAX_CHARACTERS = 4000
DIGITS = re.compile(r"\d[\d-]*([T ][\d:.+Z-]+)?")
NAME = re.compile(r"[\w.'-]+( [\w.'-]+){0,2}")
SCALAR = re.compile(r'"(?:[^"\\]|\\.)*"|[\w.+-]+')
PAIR = re.compile(
    rf'"([^"\\]+)"\s*:\s*({SCALAR.pattern}|\[(?:\s*(?:{SCALAR.pattern})\s*,?)*+\s*\])'
)


@dataclass
class Review:
    arguments: Arguments
    """Without the guesses that can be left out."""
    dropped: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    """The required parameters whose values are guesses."""


class Guesses:
    def __init__(self, tokens: Sequence[Token], said: str, today: date) -> None:
        self.today = today.isoformat()
        self.stems, self.numbers = words.stems(said), numbers_in(said)
        self.figures = set(map(_figures, self.numbers))
        self.chances: dict[tuple[str, str], float] = {}
        for name, value, chance in _values_written(tokens):
            self.chances[name, value] = max(chance, self.chances.get((name, value), 0))

    def review(self, offer: Offer, arguments: Arguments) -> Review:
        review, required = Review(dict(arguments)), offer.parameters.get("required", ())
        # In another language than the tool's, a name that was said can't be recognised.
        reads_names = bool(self.stems & words.stems(f"{offer.name} {offer.description}"))
        for name, value in arguments.items():
            schema = offer.parameters.get("properties", {}).get(name)
            if not isinstance(schema, dict):
                continue
            if isinstance(value, list) and (extra := self._run_on(name, value)):
                review.arguments[name] = [item for item in value if item not in extra]
                review.dropped += [f"{_key(item)} in {name}" for item in extra]
            elif name in required and not _may_be_null(schema):
                if self._holds_a_guess(name, value, schema) or (
                    reads_names and self._is_made_up_name(name, value)
                ):
                    review.unknown.append(name)
            elif not isinstance(value, dict | list) and self._holds_a_guess(name, value, schema):
                del review.arguments[name]
                review.arguments |= {name: None} if name in required else {}
                review.dropped.append(f"{name} = {_key(value)}")
        return review

    def _run_on(self, name: str, items: list[Any]) -> list[Any]:
        """The end of a list that copies from the message, and then goes on by itself."""
        extra = [item for item in items if self._is_guess(name, item)]
        kept = [item for item in items if item not in extra]
        return extra if len(kept) > len(extra) and all(map(self._is_said, kept)) else []

    def _holds_a_guess(self, name: str, value: Any, schema: Any) -> bool:
        """A number, a date or one of a few choices, at any depth of what is required."""
        schema = schema if isinstance(schema, dict) else {}
        if isinstance(value, list):
            return any(self._holds_a_guess(name, item, schema.get("items")) for item in value)
        if isinstance(value, dict):
            inner = schema.get("properties", {})
            needed = value.keys() & schema.get("required", ())
            return any(self._holds_a_guess(key, value[key], inner.get(key)) for key in needed)
        is_text = isinstance(value, str) and not ("enum" in schema or DIGITS.fullmatch(value))
        return value is not None and not is_text and self._is_guess(name, value)

    def _is_made_up_name(self, name: str, value: Any) -> bool:
        if not (isinstance(value, str) and NAME.fullmatch(value)):
            return False
        is_foreign = not words.stems(value) & self.stems
        return is_foreign and self._is_guess(name, value, LEAST_FOR_A_NAME)

    def _is_guess(self, name: str, value: Any, least: float = LEAST) -> bool:
        return self.chances.get((name, _key(value)), 1) < least and not self._is_said(value)

    def _is_said(self, value: Any) -> bool:
        if value == self.today:
            return True
        if isinstance(value, str):
            return words.stems(value) <= self.stems and numbers_in(value) <= self.numbers
        # A fraction can be the same figure in a larger unit: 0.05 for "50 mH".
        is_number = type(value) in (int, float)
        is_scaled = is_number and 0 < abs(value) < 1 and _figures(value) in self.figures
        return is_scaled or (is_number and abs(value) in self.numbers)


def _figures(number: float) -> str:
    return f"{abs(number):e}".partition("e")[0]


def _may_be_null(schema: Schema) -> bool:
    """Strict schemas require every parameter, and mark the optional ones this way."""
    choices = [each for each in schema.get("anyOf", ()) if isinstance(each, dict)]
    return any("null" in each.get("type", ()) for each in (schema, *choices))


def _values_written(tokens: Sequence[Token]) -> Iterator[tuple[str, str, float]]:
    text = "".join(token.text for token in tokens)
    if len(text) > MAX_CHARACTERS:
        return
    starts = accumulate((len(token.text) for token in tokens), initial=0)
    chance_at = {start: token.probability for start, token in zip(starts, tokens, strict=False)}
    for pair in PAIR.finditer(text):
        for found in SCALAR.finditer(text, *pair.span(2)):
            try:
                value = json.loads(found[0], strict=False)
            except ValueError:
                continue
            # A value's first token often takes in the space before it, and its last a bracket.
            places = range(found.start() - 1, found.end() - found[0].endswith('"'))
            yield pair[1], _key(value), math.prod(chance_at.get(place, 1) for place in places)


def _key(value: Any) -> str:
    is_whole = isinstance(value, float) and value.is_integer()
    return json.dumps(int(value) if is_whole else value, ensure_ascii=False)
