"""A document cut into passages, and the index that finds them."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from conversations.attachments import limits
from conversations.attachments.reading.found import Document, Unreadable
from conversations.attachments.terms import shard_of, terms
from conversations.turn.prompting import tokens
from tools.storable import storable

PASSAGE_TOKENS = 200
BREAKS = ("\n", ". ", "。", " ")


def indexed(document: Document) -> dict[str, Any]:
    if sum(map(len, document.pieces)) > limits.CHARACTERS:
        raise Unreadable("too long")
    if not any(map(str.strip, document.pieces)):
        raise Unreadable("empty")
    passages = list(cut(document))
    return {
        "media_type": document.media_type,
        "unit": document.unit,
        "length": len(document.pieces),
        "scanned_pages": document.scanned_pages,
        "heading": storable(document.heading),
        "guessed_encoding": document.guessed_encoding,
        "tokens": sum(tokens.estimate(text) for *_, text in passages),
        "passages": passages,
        "shards": _shards([text for *_, text in passages]),
    }


def cut(document: Document) -> Iterator[tuple[int, int, str]]:
    """Each passage's first and last piece, and its text. None spans two pages."""
    first, last, used, held = 1, 1, 0, ""
    for number, piece in enumerate(document.pieces, 1):
        for part in _parts(storable(piece) + "\n"):
            cost = tokens.estimate(part)
            if held and (used + cost > PASSAGE_TOKENS or document.unit == "page"):
                yield first, last, held
                first, used, held = number, 0, ""
            last, used, held = number, used + cost, held + part
    yield first, last, held


def _parts(text: str) -> Iterator[str]:
    """Cut where a reader would pause, if there is such a place in the second half."""
    start, longest = 0, int(PASSAGE_TOKENS * tokens.BYTES_PER_TOKEN)
    while start < len(text):
        part = tokens.head(text[start : start + longest], PASSAGE_TOKENS)
        if start + len(part) < len(text):
            ends = (
                part.rfind(mark) + len(mark) for mark in BREAKS if mark in part[len(part) // 2 :]
            )
            part = part[: next(ends, len(part))]
        start += len(part)
        yield part


def _shards(texts: list[str]) -> dict[int, str]:
    uses = defaultdict(list)
    for position, text in enumerate(texts):
        written = str(position)
        for term in terms(text):
            uses[term].append(written)
    shards: defaultdict[int, dict[str, str]] = defaultdict(dict)
    for term, positions in uses.items():
        shards[shard_of(term)][term] = " ".join(positions)
    return {number: json.dumps(shard, separators=(",", ":")) for number, shard in shards.items()}
