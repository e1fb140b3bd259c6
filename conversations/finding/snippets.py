"""The piece of a text that shows why it was found."""

import re
from bisect import bisect_right
from typing import NamedTuple

from conversations.finding.terms import Query, fold

LEAD_CHARACTERS = 30
CHARACTERS = 200

_HEADING_OR_FENCE = re.compile(r"^ {0,3}(?:#{1,6} |```\w*$)", re.MULTILINE)
_BOLD_OR_CODE = re.compile(r"(?<![\w*`])(\*\*|`)(?=\S)([^*`\n]+)\1")


class Stretch(NamedTuple):
    text: str
    is_match: bool


def snippet(text: str, query: Query) -> list[Stretch]:
    """Empty, if the text does not match after all."""
    folded = fold(text)
    if not query.matches(folded):
        return []
    first = _unfolded(text, query.first_match(folded))
    start = max(0, first - LEAD_CHARACTERS)
    if start and (space := re.search(r"\s", text[start:first])):
        start += space.end()
    end = start + CHARACTERS
    piece = _BOLD_OR_CODE.sub(r"\2", _HEADING_OR_FENCE.sub("", text[start:end]))
    before, after = "…" if start else "", "…" if text[end : end + 1] else ""
    return highlighted(before + " ".join(piece.split()) + after, query)


def highlighted(text: str, query: Query) -> list[Stretch]:
    stretches, done = [], 0
    for span in query.spans(fold(text)):
        start, end = (max(done, _unfolded(text, offset)) for offset in span)
        stretches += [Stretch(text[done:start], False), Stretch(text[start:end], True)]
        done = end
    return [each for each in (*stretches, Stretch(text[done:], False)) if each.text]


def _unfolded(text: str, offset: int) -> int:
    """Where an offset of the folded text lies in the text. An accent stays with its letter."""
    if text.isascii():
        return offset
    return bisect_right(range(len(text) + 1), offset, key=lambda end: len(fold(text[:end]))) - 1
