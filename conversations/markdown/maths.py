"""Typesets the formulas that formulas.py marked, once the parser has shown which are in text."""

import re
from html import escape, unescape

from django.utils.translation import gettext

from conversations.markdown.formulas import CLOSERS
from conversations.markdown.mathml import LONGEST_FORMULA, to_mathml
from conversations.markdown.stand_ins import FORMULA_END, FORMULA_START, reveal

# Counted in characters and not in seconds, so that a reply looks the same each time it is drawn.
MOST_MATHS_PER_REPLY = 60_000
_WIDEST_PIECE = 24

_MARKED = re.compile(
    r"<code[^<]*+|<(?:a|img) [^>]*+>"
    rf"|{FORMULA_START}((?:[^<{FORMULA_START}{FORMULA_END}]++|<br />)*+){FORMULA_END}( *<br />)?"
)
_TAG = re.compile(r"<[^>]*>")


def typeset(html: str) -> str:
    allowance = MOST_MATHS_PER_REPLY

    def replace(found: re.Match[str]) -> str:
        nonlocal allowance
        source = reveal(unescape((found[1] or "").replace("<br />", "\n")))
        opener = next(filter(source.startswith, CLOSERS), None)
        if opener is None:
            return found[0]
        is_display = opener in ("$$", r"\[")
        mathml = None
        if len(source) <= min(allowance, LONGEST_FORMULA):
            allowance -= len(source)
            mathml = to_mathml(source[len(opener) : -len(opener)], is_display=is_display)
        if mathml is None:
            return found[0]
        if is_display:
            return _scrollable("maths display", mathml)  # It ends its line by itself.
        if _is_wide(mathml):
            return _scrollable("maths wide", mathml) + (found[2] or "")
        return f'<span class="maths" dir="ltr">{mathml}</span>{found[2] or ""}'

    return _MARKED.sub(replace, html)


def _is_wide(mathml: str) -> bool:
    """Whether a piece that can't be broken may be wider than a phone."""
    pieces = mathml.split('<mo form="infix">')
    return any(len(_TAG.sub("", piece)) > _WIDEST_PIECE for piece in pieces)


def _scrollable(css_class: str, mathml: str) -> str:
    label = escape(gettext("Formula"))
    return (
        f'<span class="{css_class}" dir="ltr" tabindex="0" role="group" aria-label="{label}">'
        f"{mathml}</span>"
    )
