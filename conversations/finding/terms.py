"""Text as search sees it. The databases get finished terms, so both find the same."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache

from conversations.turn.choosing.words import UNSPACED

# Hebrew and Arabic join "the", "and" and "in" to the next word, so they too match anywhere.
RUN_SCRIPTS = f"{UNSPACED}\u05d0-\u05ea\u0621-\u06d3"
WINDOW = 3
MAX_WORD_CHARACTERS = 40

# Accents, Hebrew and Arabic vowel signs, the nukta, and what is invisible inside a word.
_OPTIONAL = re.compile(
    "[\u00ad\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670\u093c"
    "\u200b-\u200f\u2060\ufe00-\ufe0f]"
)
# Letters that people type for each other, and that Unicode does not take apart.
_PLAIN = dict(zip("ıøłđħىیکةٱ", "ioldhييكها", strict=True)) | {"æ": "ae", "œ": "oe"}
_VARIANT = re.compile(f"[{''.join(_PLAIN)}]")


def fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    bare = _OPTIONAL.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", _VARIANT.sub(lambda found: _PLAIN[found[0]], bare))


def terms_of(folded: str) -> set[str]:
    """A run gives a window at each character, so any piece of it starts some term."""
    terms: set[str] = set()
    for run, word, sign in set(_token_pattern().findall(folded)):
        if run:
            terms.update(run[start : start + WINDOW] for start in range(len(run)))
        else:
            terms.add(word[:MAX_WORD_CHARACTERS] or sign)
    return terms


def owned(term: str, user_id: int) -> str:
    """Each user has terms of their own, so a search never reads through others' messages."""
    return f"{user_id}#{term}"


class Query:
    """What a user typed. A text matches if it has every word, or a word that starts with it."""

    def __init__(self, text: str) -> None:
        tokens = _token_pattern().finditer(fold(text))
        self._tokens = {token[0]: token.lastgroup for token in tokens}

    @property
    def prefixes(self) -> set[str]:
        """Every matching text has terms that start with these. So do a few others."""
        found: set[str] = set()
        for text, kind in self._tokens.items():
            if kind == "run":
                starts = range(max(1, len(text) - WINDOW + 1))
                found.update(text[start : start + WINDOW] for start in starts)
            else:
                found.add(text[:MAX_WORD_CHARACTERS])
        return found

    def matches(self, folded: str) -> bool:
        return all(any(_spans(folded, *token)) for token in self._tokens.items())

    def first_match(self, folded: str) -> int:
        """Where a matching text has the longest word, which is likely the most telling."""
        return next(_spans(folded, *max(self._tokens.items(), key=lambda token: len(token[0]))))[0]

    def spans(self, folded: str) -> list[tuple[int, int]]:
        return sorted(span for token in self._tokens.items() for span in _spans(folded, *token))


def _spans(folded: str, text: str, kind: str | None) -> Iterator[tuple[int, int]]:
    start = folded.find(text)
    while start >= 0:
        if kind != "word" or not start or not _letter_pattern().match(folded, start - 1):
            yield start, start + len(text)
        start = folded.find(text, start + 1)


@cache
def _letter_pattern() -> re.Pattern[str]:
    # Python's \w leaves out marks, which are the vowels of Hindi and its relatives.
    marks = _in_category("M", range(0x300, 0x3000))
    return re.compile(rf"[^\W_{RUN_SCRIPTS}]|(?![{RUN_SCRIPTS}])[{marks}]")


@cache
def _token_pattern() -> re.Pattern[str]:
    """A `run` of a script that matches anywhere, a `word`, or an emoji or other `sign`."""
    punctuation = _in_category("P", range(0x600, 0x3100))
    signs = _in_category("Sc", range(0xA2, 0x20D0)) + "\u2600-\u27bf\U0001f300-\U0001faff"
    return re.compile(
        rf"(?P<run>(?:[{RUN_SCRIPTS}](?<![{punctuation}]))+)"
        # The ending keeps C, C++ and C# apart.
        rf"|(?P<word>(?:{_letter_pattern().pattern})+[+#]{{0,2}})"
        rf"|(?P<sign>[{signs}])"
    )


def _in_category(category: str, points: range) -> str:
    return "".join(c for c in map(chr, points) if unicodedata.category(c).startswith(category))
