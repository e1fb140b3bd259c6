"""Values that a small model made up: the chat does not have them, and the model was not sure.

A value that it works out, such as 0.08 from "8%", comes with a high probability; one that it
guesses is one of many. Longer text is never judged: a query or a note is the model's to write.
"""

import contextlib
import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from conversations.backends.protocol import Token
from conversations.turn.choosing import words
from conversations.turn.small_models.overlooked import numbers_in
from conversations.turn.transcript import Transcript
from tools.arguments import coerce, letters
from tools.definition import Arguments, InvalidArguments, Offer, Schema

# What is less likely than this is a guess. A name has more spellings than a number has.
LEAST = 0.5
LEAST_FOR_A_NAME = 0.2
# A number below the first is worth a second look. A value from the message needs only the second.
SURE = 0.65
PLAUSIBLE = 0.1
# Below this, the model closed its arguments with another one in mind.
SURE_OF_THE_END = 0.85
# Below this, a parameter's name is the constraint's doing and not the model's.
LEAST_FOR_A_KEY = 0.01
MAX_CHARACTERS = 4000
MOST_OF_A_RESULT = 20_000
THE_KEY = "\N{KEY}"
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
    repairs: list[str]
    dropped: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    """The required parameters whose values are guesses."""


class Guesses:
    def __init__(self, tokens: Sequence[Token], transcript: Transcript) -> None:
        said, current = _all_said(transcript), transcript.exchanges[-1]
        self.today = current.day.isoformat()
        self.is_english = bool(words.ENGLISH.search(current.question))
        self.nearly_went_on = any("}" in t.text and t.probability < SURE_OF_THE_END for t in tokens)
        self.stems, self.numbers = words.stems(said), numbers_in(said)
        self.figures = set(map(_figures, self.numbers))
        self.chances: dict[tuple[str, str], float] = {}
        for name, value, chance in _pairs_written(tokens):
            place = _place(name, value)
            self.chances[place] = max(chance, self.chances.get(place, 0))

    def review(self, offer: Offer, arguments: Arguments) -> Review:
        """Of the arguments as they would run, so that no misspelling hides a guess."""
        repairs: list[str] = []
        with contextlib.suppress(InvalidArguments):
            arguments, repairs = coerce(arguments, offer.parameters)
        review, required = Review(dict(arguments), repairs), offer.parameters.get("required", ())
        is_related = bool(self.stems & words.stems(f"{offer.name} {offer.description}"))
        # In another language than the tool's, a name that was said can't be recognised.
        least = LEAST_FOR_A_NAME if is_related else LEAST if self.is_english else 0
        for name, value in arguments.items():
            schema = offer.parameters.get("properties", {}).get(name)
            if not isinstance(schema, dict):
                continue
            if isinstance(value, list) and (extra := self._run_on(name, value)):
                review.arguments[name] = [item for item in value if item not in extra]
                review.dropped += [f"{_key(item)} in {name}" for item in extra]
            elif name in required and not _may_be_null(schema):
                if self._holds_a_guess(name, value, schema) or self._is_made_up(name, value, least):
                    review.unknown.append(name)
            elif not isinstance(value, dict | list) and self._holds_a_guess(name, value, schema):
                del review.arguments[name]
                review.arguments |= {name: None} if name in required else {}
                review.dropped.append(f"{name} = {_key(value)}")
        return review

    def without_padding(self, offer: Offer, arguments: Arguments) -> Arguments:
        """Under constraint, a model that wants a parameter of another tool gets one of these."""
        required = offer.parameters.get("required", ())
        return {
            name: value
            for name, value in arguments.items()
            if name in required or self._chance(name, THE_KEY) >= LEAST_FOR_A_KEY
        }

    def is_unsure_number(self, name: str, value: Any) -> bool:
        return type(value) in (int, float) and self._is_guess(name, value, SURE)

    def is_plausible(self, name: str, value: Any) -> bool:
        return self._chance(name, value) >= PLAUSIBLE

    def _run_on(self, name: str, items: list[Any]) -> list[Any]:
        """The end of a list that copies from the message, and then goes on by itself."""
        extra = [item for item in items if self._is_guess(name, item)]
        kept = [item for item in items if item not in extra]
        return extra if len(kept) > len(extra) and all(map(self.is_said, kept)) else []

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

    def _is_made_up(self, name: str, value: Any, least: float) -> bool:
        if not (isinstance(value, str) and NAME.fullmatch(value)):
            return False
        is_foreign = not words.stems(value) & self.stems
        return is_foreign and self._is_guess(name, value, least)

    def _is_guess(self, name: str, value: Any, least: float = LEAST) -> bool:
        return self._chance(name, value) < least and not self.is_said(value)

    def _chance(self, name: str, value: Any) -> float:
        return self.chances.get(_place(name, value), 1)

    def is_said(self, value: Any) -> bool:
        if value == self.today:
            return True
        if isinstance(value, str):
            return words.stems(value) <= self.stems and numbers_in(value) <= self.numbers
        # A fraction can be the same figure in a larger unit: 0.05 for "50 mH".
        is_number = type(value) in (int, float)
        is_scaled = is_number and 0 < abs(value) < 1 and _figures(value) in self.figures
        return is_scaled or (is_number and abs(value) in self.numbers)


def _all_said(transcript: Transcript) -> str:
    """Where a value can have come from, with the message last."""
    *history, current = transcript.exchanges
    parts = (part for exchange in history[-2:] for part in exchange.parts)
    earlier = [part.call.outcome[:MOST_OF_A_RESULT] if part.call else part.text for part in parts]
    texts = [transcript.instructions, *(each.question for each in history), *earlier]
    return "\n".join([*texts, current.files, current.question])


def _figures(number: float) -> str:
    return f"{abs(number):e}".partition("e")[0]


def _may_be_null(schema: Schema) -> bool:
    """Strict schemas require every parameter, and mark the optional ones this way."""
    choices = [each for each in schema.get("anyOf", ()) if isinstance(each, dict)]
    return any("null" in each.get("type", ()) for each in (schema, *choices))


def _pairs_written(tokens: Sequence[Token]) -> Iterator[tuple[str, Any, float]]:
    """Each parameter's name with each of its values, and with THE_KEY for the name itself."""
    text = "".join(token.text for token in tokens)
    if len(text) > MAX_CHARACTERS:
        return
    starts = accumulate((len(token.text) for token in tokens), initial=0)
    chance_at = {start: token.probability for start, token in zip(starts, tokens, strict=False)}
    for pair in PAIR.finditer(text):
        yield pair[1], THE_KEY, math.prod(chance_at.get(at, 1) for at in range(*pair.span(1)))
        for found in SCALAR.finditer(text, *pair.span(2)):
            try:
                value = json.loads(found[0], strict=False)
            except ValueError:
                continue
            # A value's first token often takes in the space before it, and its last a bracket.
            places = range(found.start() - 1, found.end() - found[0].endswith('"'))
            yield pair[1], value, math.prod(chance_at.get(place, 1) for place in places)


def _place(name: str, value: Any) -> tuple[str, str]:
    """The same before and after the arguments are coerced."""
    return letters(name), _key(value).strip('"').casefold()


def _key(value: Any) -> str:
    is_whole = isinstance(value, float) and value.is_integer()
    return json.dumps(int(value) if is_whole else value, ensure_ascii=False)
