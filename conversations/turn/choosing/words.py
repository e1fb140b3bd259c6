"""Ranking tools by the words that they share with a request (BM25)."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, KeysView, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from weakref import WeakKeyDictionary

import Stemmer

from tools.definition import Offer, Schema

SATURATION = 1.2
LENGTH_EFFECT = 0.5
NAME_WEIGHT = 2.0
PARAMETER_WEIGHT = 0.5
# A long paste says what it wants at its start or its end.
MAX_QUERY_CHARACTERS = 4000

# Thai, Lao, Myanmar, Khmer, Japanese, Chinese and Korean don't part their words with spaces.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
WORD = re.compile(rf"([{UNSPACED}]+)|((?:[^\W\d_{UNSPACED}]|[\u0900-\u0dff])+)")
NAME = re.compile(r"[\w-]+", re.ASCII)
CAMEL_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
ARITHMETIC = re.compile(r"(?<=[\d)])(?: ?[*^×÷+] ?| [-/x] |% of )(?=[\d(])")
SPOKEN_ARITHMETIC = re.compile(
    r"(?<=\d) ((times|plus|minus|divided by|multiplied by|to the power of) (?=\d)|squared|cubed)"
)
ACCENT = re.compile("[\u0300-\u036f]")
# Rare in descriptions and common in requests, these would otherwise look like strong evidence.
FILLER = frozenset(
    """a about also am an and any are as at be been but by can could did do does for from had has
    have he help her here him his how i if in into is it its just know let like me my need of on or
    our please s she should so some t tell than that the their them then there these they this to
    us want was we were what when where which who why will with would you your""".split()  # noqa: SIM905
)

# Few other languages have any of these.
ENGLISH = re.compile(r"\b(the|what|which|who|how|where|when|why|with|from|my|you|can)\b", re.I)

_stemmer = Stemmer.Stemmer("english")


@dataclass(frozen=True)
class _Document:
    counts: dict[str, float]
    length: float


_documents: WeakKeyDictionary[Offer, _Document] = WeakKeyDictionary()


def terms(text: str) -> Iterator[str]:
    plain = unicodedata.normalize("NFC", ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    plain = ARITHMETIC.sub(" calculate ", plain)
    for unspaced, word in WORD.findall(CAMEL_JOINT.sub(" ", plain).casefold()):
        if unspaced:
            yield from map("".join, pairwise(unspaced)) if len(unspaced) > 1 else unspaced
        elif word not in FILLER:
            yield _stemmer.stemWord(word)
            # Joins what the stemmer leaves apart: "genetic" and "genes", "Temperatur" and its twin.
            if len(word) > 4:
                yield f"{word[:5]}*"


def as_request(message: str) -> str:
    """A message that is little but a sum has no word by which to find the calculator."""
    rest, written = ARITHMETIC.subn(" ", _ends(message).casefold())
    rest, spoken = SPOKEN_ARITHMETIC.subn(" ", rest)
    if written + spoken and sum(word not in FILLER for _, word in WORD.findall(rest)) < 2:
        return f"{rest} calculate math expression"
    return message


def stems(text: str) -> set[str]:
    return {term for term in terms(_ends(text)) if not term.endswith("*")}


def known_to(offer: Offer) -> KeysView[str]:
    """The terms of its name, its description and its parameters."""
    return _document(offer).counts.keys()


def scores(query: Mapping[str, float], offers: Sequence[Offer]) -> list[float]:
    """Each offer's score for the query, whose texts each have a weight."""
    weights: dict[str, float] = {}
    for text, weight in query.items():
        for term in terms(_ends(as_request(text))):
            weights[term] = max(weight, weights.get(term, 0))
    documents = list(map(_document, offers))
    shared = [sorted(document.counts.keys() & weights.keys()) for document in documents]
    for term, count in Counter(term for found in shared for term in found).items():
        weights[term] *= math.log(1 + (len(offers) - count + 0.5) / (count + 0.5))
    usual_length = sum(document.length for document in documents) / max(1, len(offers)) or 1

    def score(document: _Document, found: list[str]) -> float:
        damping = SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * document.length / usual_length)
        counts = document.counts
        return sum(weights[term] * counts[term] / (counts[term] + damping) for term in found)

    by_words = list(map(score, documents, shared))
    # Terms have no digits, and so can't tell `report_2024` from `report_2025`.
    named = {
        name.casefold(): weight
        for text, weight in sorted(query.items(), key=lambda pair: pair[1])
        for name in NAME.findall(_ends(text))
        if not name.replace("_", "").isalpha()
    }
    best = max(by_words, default=0) or 1
    pairs = zip(offers, by_words, strict=True)
    return [own + best * named.get(offer.name.casefold(), 0) for offer, own in pairs]


def _ends(text: str) -> str:
    half = MAX_QUERY_CHARACTERS // 2
    return text if len(text) <= 2 * half else f"{text[:half]} {text[-half:]}"


def _document(offer: Offer) -> _Document:
    if (document := _documents.get(offer)) is None:
        counts: dict[str, float] = {}
        fields = [
            (offer.name, NAME_WEIGHT),
            (offer.description, 1),
            (" ".join(_wording(offer.parameters)), PARAMETER_WEIGHT),
        ]
        for text, weight in fields:
            for term in terms(text):
                counts[term] = counts.get(term, 0) + weight
        document = _documents[offer] = _Document(counts, sum(counts.values()))
    return document


def _wording(schema: Schema) -> Iterator[str]:
    yield str(schema.get("description", ""))
    yield from map(str, schema.get("enum", ()))
    yield from schema.get("properties", {})
    for child in (*schema.get("properties", {}).values(), schema.get("items")):
        if isinstance(child, dict):
            yield from _wording(child)
