"""From a unit as written to the units that it may mean.

pint is only ever given single names: its own parser would compute m**9**9**9.
"""

import itertools
import re
import unicodedata
from fractions import Fraction
from functools import cache
from typing import Any

import pint

from tools.builtin.units.spellings import ANY_CASE, DEFINITIONS, EXACT_CASE, US_MEASURES, data_units
from tools.definition import ToolError

Reading = tuple[tuple[str, int], ...]
"""pint's names, each with its power."""

MAX_LENGTH = 80
MAX_FACTORS = 5
LONGEST_NAME = 4

WORD = re.compile(
    r"100 ?km|(?:\^|\*\*) ?-?\d+|(?<=[^\W\d])-?\d(?!\d)|\d+|[^\W\d]+|[^\s*·⋅.-]", re.I
)
POWER = re.compile(r"(?:\^|\*\*)? ?(-?[1-9])")
POWERS_BEFORE = {"square": 2, "sq": 2, "cubic": 3, "cu": 3}
POWERS_AFTER = {"squared": "2", "cubed": "3"}
IMPERIAL = re.compile(r"\(?\b(?:imperial|imp|uk|british(?! thermal))\b\)?", re.I)
AMERICAN = re.compile(r"\(?\b(?:us|u\.s|american)\b\.?\)?(?: liquid)?", re.I)


@cache
def registry() -> "pint.UnitRegistry[Any]":
    # With floats, 32 °F comes out as 5.7e-14 °C.
    units: pint.UnitRegistry[Any] = pint.UnitRegistry(non_int_type=Fraction)
    for definition in DEFINITIONS:
        units.define(definition)
    return units


def readings(text: str) -> list[Reading]:
    """Likeliest first."""
    if len(text) > MAX_LENGTH:
        raise ToolError(f"A unit can't be longer than {MAX_LENGTH} characters.")
    unknown = ToolError(f'Unknown unit "{text}". Only physical units convert, not currencies.')
    words, is_imperial = _words(text)
    factors: list[tuple[list[str], int]] = []
    sign, power = 1, 1
    while words:
        word = words[0].lower()
        length = 1
        if word in ("/", "per"):
            sign = -1
        elif word in POWERS_BEFORE:
            power = POWERS_BEFORE[word]
        elif factors and (match := POWER.fullmatch(POWERS_AFTER.get(word, word))):
            names, earlier = factors.pop()
            if abs(earlier) != 1:
                raise unknown
            factors.append((names, earlier * int(match[1])))
        elif (word, words[1:2], factors) != ("1", ["/"], []):
            length, names = _longest_name(words)
            if not names or len(factors) == MAX_FACTORS:
                raise unknown
            if is_imperial:
                names = [US_MEASURES[n][1] if n in US_MEASURES else n for n in names]
            factors.append((names, sign * power))
            power = 1
        del words[:length]
    if not factors or power != 1 or (sign == -1 and all(p > 0 for _, p in factors)):
        raise unknown
    return list(itertools.product(*([(name, p) for name in names] for names, p in factors)))


def _words(text: str) -> tuple[list[str], bool]:
    text = unicodedata.normalize("NFKC", text.replace("º", "°")).replace("−", "-").replace("_", " ")
    text, is_imperial = IMPERIAL.subn(" ", text)
    # By itself, "us" is microseconds.
    text = text if text.strip() == "us" else AMERICAN.sub(" ", text)
    text = re.sub(r"(?i)(?:°|\bdeg(?:ree)?s?\b\.?) ?(?=[cfkr])|\bof\b", " ", text)
    text = re.sub(r"(?i)\bsq(?!uare)(?=\w)", "sq ", text)
    # Everything after a slash divides, so these brackets add nothing.
    text = re.sub(r"/ ?\(([^()/]*)\)\s*$", r"/\1", text)
    return WORD.findall(text), bool(is_imperial)


def _longest_name(words: list[str]) -> tuple[int, list[str]]:
    for length in range(min(len(words), LONGEST_NAME), 0, -1):
        # The plural may be in any word: "inches of mercury", "light years".
        singular = [re.sub(r"(?i)(?<=ch)es$|(?<=\w\w)s$", "", word) for word in words[:length]]
        name = "_".join(words[:length]).replace(" ", "")
        if names := _units_called(name, "_".join(singular)):
            return length, names
    return 1, []


def _units_called(name: str, singular: str) -> list[str]:
    known = (
        EXACT_CASE.get(name)
        or data_units(name)
        or ANY_CASE.get(name.lower())
        or (data_units(singular) if len(singular) > 1 else [])
    )
    if known:
        return known
    # Capitals matter in a symbol (mW, MW), but not in a word or in a symbol that pint lacks.
    for spelling in (name, name.lower()):
        if spelling in _symbols():
            return _defined(spelling)
    return (
        ANY_CASE.get(singular.lower())
        or _defined(name if len(name) <= 3 else name.lower())
        or _defined(name.lower())
        or _defined(name)
        or _defined(singular.lower())
    )


@cache
def _symbols() -> frozenset[str]:
    """The names that pint defines outright, rather than as a prefix and a unit."""
    return frozenset(registry())


def _defined(name: str) -> list[str]:
    found = registry().parse_unit_name(name)
    return [prefix + unit for prefix, unit, _ in found[:1]]
