"""Finds the formulas in Markdown, and tells them from prices, variables and escaped brackets."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from conversations.markdown.stand_ins import FORMULA_END, FORMULA_START, hide

CLOSERS = {"$$": "$$", "$": "$", r"\(": r"\)", r"\[": r"\]"}

# Code, addresses and escaped characters are matched only to be passed over.
_OPENER = re.compile(
    r"""
      (?P<opener>\$\$?+(?!\$)|\\[(\[])
    | \$++ | \\. | https?://[^\s)]*+
    | ^[ \t>*+0-9.)-]*+(?P<fence>`{3,}+(?!.*`)|~{3,}+).*+(?:\n(?![ \t>]*+(?P=fence)).*+)*+\n?.*
    | (?P<ticks>`++)(?:[^`\n]++|(?!(?P=ticks)(?!`))`++){0,20}+(?P=ticks)?
    """,
    re.VERBOSE | re.MULTILINE,
)
# A formula holds no code and no blank line. A lone dollar's keeps to one line.
_NEXT_LINE = r"(?:\r\n?+|\n)(?![ \t>]*+(?:[\r\n]|~~~))"
_BRACKETED = rf"(?:[^\\`\r\n]++|\\[^][()`\r\n]|\\(?=\s|\Z)|{_NEXT_LINE})*+"
_BODIES = {
    "$": re.compile(r"(?:[^\\$`\r\n]++|\\[^`\r\n]?)*+"),
    "$$": re.compile(rf"(?:[^\\$`\r\n]++|\\[^`\r\n]?|\$(?!\$)|{_NEXT_LINE})*+"),
    r"\(": re.compile(_BRACKETED),
    r"\[": re.compile(_BRACKETED),
}
_SURE_SIGN = re.compile(r"\\[A-Za-z]{2}|[=^]")
_NAMES = re.compile(r"\b(?:a?(?:sin|cos|tan)h?|cot|sec|csc|log|ln|exp|lim|max|min|mod|d[a-z])\b")
_WORDS = re.compile(r"[^\W_],?\s++[^\W\d_]{2}|[^\W\d_]{2}\s++[^\W_]|[^\W\0-\u03ff]{2}")
_LONG_WORD = re.compile(r"[a-z]{4}")
# What lies between two prices or two variables is cut off at one end or the other.
_FRAGMENT = re.compile(r"\A(?:[),/:;\"]|\|\s.*\s\|\Z)|(?<![\\^_])[-–—+/(,:;\"]\Z|\A[\W_]{2,}\Z")
# H$_2$O and 5$\mu$m touch their neighbours, which otherwise marks a price or a variable.
_AFFIX = re.compile(r"[_^](?:\{.*\}|\d++|[A-Za-z+-])|\^?\\[A-Za-z]{2}.*")
_TOUCHES_BEFORE = re.compile(r"[A-Za-z0-9]")
_TOUCHES_AFTER = re.compile(r"(?!(?:st|nd|rd|th|s)\b)[A-Za-z0-9{$]|_\w")
_LINE_OPENING = re.compile(r"[ \t>]*+(?:(?:[-*+]|[0-9]++[.)]) ++)*+")
_QUOTED_LINE = re.compile(r"([\r\n][ \t>]*+)")


class Formula(NamedTuple):
    start: int
    end: int
    is_closed: bool
    """An open one runs to the end of the text, where its closer may yet arrive."""
    is_quoted: bool


def find_formulas(text: str) -> Iterator[Formula]:
    if "$" not in text and not ("\\" in text and (r"\(" in text or r"\[" in text)):
        return
    position = line_start = searched = 0
    while found := _OPENER.search(text, position):
        position = found.end()
        if not (opener := found["opener"]) or not (body := _BODIES[opener].match(text, position)):
            continue
        start, searched_from = found.start(), searched
        line_start, searched = text.rfind("\n", searched_from, start) + 1 or line_start, start
        opening = text[line_start : min(start, line_start + 40)]
        stands_alone = bool(_LINE_OPENING.fullmatch(opening))
        if "\n" in body[0] and opening.lstrip().startswith(("|", "#")):
            continue  # Rows and headings end with their line.
        is_quoted = opening.lstrip(" \t-*+.0123456789").startswith(">")
        if text.startswith(CLOSERS[opener], body.end()):
            end = body.end() + len(opener)
            before, after = text[start - 1 : start], text[end : end + 3]
            if _is_maths(opener, body[0], before, after, stands_alone=stands_alone):
                position = end
                yield Formula(start, end, True, is_quoted)
        elif body.end() == len(text) and _has_begun(opener, body[0]):
            yield Formula(start, len(text), False, is_quoted)
            return


def hide_formulas(text: str) -> str:
    """Keep each formula from being read as Markdown, and mark where the closed ones are."""
    pieces: list[str] = []
    position = 0
    for start, end, is_closed, is_quoted in find_formulas(text):
        lines = _QUOTED_LINE.split(text[start:end]) if is_quoted else [text[start:end]]
        lines[::2] = map(hide, lines[::2])
        hidden = "".join(lines)
        pieces += (
            text[position:start],
            FORMULA_START + hidden + FORMULA_END if is_closed else hidden,
        )
        position = end
    return "".join([*pieces, text[position:]])


def _has_begun(opener: str, body: str) -> bool:
    if opener == "$":
        return False
    return opener == r"\(" or body.lstrip(" ").startswith(("\n", "\r")) or _has_sure_sign(body)


def _is_maths(opener: str, body: str, before: str, after: str, *, stands_alone: bool) -> bool:
    formula = body.strip()
    if not formula:
        return False
    if opener == "$":
        return _is_maths_between_dollars(body, before, after)
    if _has_sure_sign(formula) or (stands_alone and body.lstrip(" ")[0] in "\r\n"):
        return True
    if _has_words(formula) or _LONG_WORD.search(formula) or _TOUCHES_BEFORE.match(before):
        return False
    if opener == "$$":
        return not (_FRAGMENT.search(formula) or "\n" in body or _TOUCHES_AFTER.match(after))
    # In Markdown, "\[1\]" is a way to write "[1]".
    return opener == r"\(" or formula != body or any(sign in formula for sign in "+_<>(")


def _is_maths_between_dollars(body: str, before: str, after: str) -> bool:
    formula = body.strip()
    if _TOUCHES_BEFORE.match(before) or _TOUCHES_AFTER.match(after):
        return bool(_AFFIX.fullmatch(body))
    if formula.startswith("(") and after.startswith("("):  # $(CC) $(FLAGS)
        return False
    if len(body) > 1 and _FRAGMENT.search(formula) and not formula.startswith("\\"):
        return False
    if body[0].isspace() != body[-1].isspace():
        return formula.startswith("\\")
    if _has_sure_sign(formula):
        return True
    if _has_words(formula) or formula == "|":
        return False
    if formula == body:
        return True
    # Some models pad their formulas. So do "5 $ or 6 $" and a shell's prompts.
    is_word = len(formula) > 1 and formula.isalpha() and formula.islower()
    has_term = any(map(str.isalpha, formula)) or formula.isdecimal()
    return has_term and not is_word


def _has_sure_sign(formula: str) -> bool:
    return bool(_SURE_SIGN.search(formula))


def _has_words(formula: str) -> bool:
    return bool(_WORDS.search(_NAMES.sub("f", formula)))
