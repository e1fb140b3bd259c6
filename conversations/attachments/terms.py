"""The words by which a passage is found, and where the index keeps each."""

import re
import unicodedata
import zlib
from collections.abc import Iterator

from conversations.turn.choosing import words

SHARDS = 128
NUMBER = re.compile(r"\d+")
# One of these is often a whole word.
IDEOGRAPH = re.compile("[\u3400-\u9fff]")
# Soft hyphens, and the vowel marks and stretching that Hebrew and Arabic may or may not write.
OPTIONAL = re.compile("[\u00ad\u0591-\u05bd\u05c1\u05c2\u0640\u064b-\u065f\u0670]")
ARABIC_ARTICLE = re.compile(r"\b[وبف]?ال(?=\w\w)")


def terms(text: str) -> Iterator[str]:
    text = ARABIC_ARTICLE.sub("", OPTIONAL.sub("", unicodedata.normalize("NFKC", text)))
    yield from words.terms(text)
    yield from NUMBER.findall(text)
    yield from IDEOGRAPH.findall(text)


def shard_of(term: str) -> int:
    return zlib.crc32(term.encode()) % SHARDS
