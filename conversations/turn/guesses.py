"""Values that a small model made up: the chat does not have them, and the model was not sure.

A value that it works out, such as 0.08 from "8%", comes with a high probability; one that it
guesses is one of many. Free text is never judged, since a query or a note is the model's to write.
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
from conversations.turn.overlooked import numbers_in
from tools.definition import Arguments, Offer, Schema

# A value that is less likely than this is a guess. Leaving an optional one out costs less.
LEAST_IF_REQUIRED = 0.35
LEAST_IF_OPTIONAL = 0.5
MAX_CHARACTERS = 4000
DATE = re.compile(r"\d{4}-\d\d-\d\d([T ][\d:.+Z-]+)?")
SCALAR = r'"(?:[^"\\]|\\.)*"|[\w.+-]+'
PAIR = re.compile(rf'"([^"\\]+)"\s*:\s*({SCALAR}|\[(?:\s*(?:{SCALAR})\s*,?)*+\s*\])')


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
        self.chances: dict[tuple[str, str], float] = {}
        for name, value, chance in _values_written(tokens):
            self.chances[name, value] = max(chance, self.chances.get((name, value), 0))

    def review(self, offer: Offer, arguments: Arguments) -> Review:
        review, required = Review(dict(arguments)), offer.parameters.get("required", ())
        for name, value in arguments.items():
            schema = offer.parameters.get("properties", {}).get(name)
            if not isinstance(schema, dict):
                continue
            if isinstance(value, list):
                self._review_list(name, value, review)
            elif not _is_closed(value, schema):
                continue
            elif name in required and not _may_be_null(schema):
                if self._is_guess(name, value, LEAST_IF_REQUIRED):
                    review.unknown.append(name)
            elif self._is_guess(name, value, LEAST_IF_OPTIONAL):
                del review.arguments[name]
                review.arguments |= {name: None} if name in required else {}
                review.dropped.append(f"{name} = {_key(value)}")
        return review

    def _review_list(self, name: str, items: list[Any], review: Review) -> None:
        """A list that copies from the message, and then runs on."""
        extra = [item for item in items if self._is_guess(name, item, LEAST_IF_REQUIRED)]
        kept = [item for item in items if item not in extra]
        if extra and len(kept) > len(extra) and all(map(self._is_said, kept)):
            review.arguments[name] = kept
            review.dropped += [f"{_key(item)} in {name}" for item in extra]

    def _is_guess(self, name: str, value: Any, least: float) -> bool:
        return self.chances.get((name, _key(value)), 1) < least and not self._is_said(value)

    def _is_said(self, value: Any) -> bool:
        if value == self.today:
            return True
        if isinstance(value, str):
            return words.stems(value) <= self.stems and numbers_in(value) <= self.numbers
        return type(value) in (int, float) and abs(value) in self.numbers


def _is_closed(value: Any, schema: Schema) -> bool:
    if isinstance(value, str):
        return "enum" in schema or bool(DATE.fullmatch(value))
    return isinstance(value, int | float)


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
        for found in re.compile(SCALAR).finditer(text, *pair.span(2)):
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
