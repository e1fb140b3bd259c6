"""Passes characters through the Markdown parser unread, as Unicode noncharacters.

Unlike a backslash, a stand-in reads the same in code and out of it, so one that turns out to be
in code does no harm.
"""

import re
from html import escape
from urllib.parse import quote

FORMULA_START, FORMULA_END = "\ufdee", "\ufdef"

_STAND_INS = {mark: chr(0xFDD0 + number) for number, mark in enumerate("*~_<>\\[]|&#-+=.):@")}
_HIDE = str.maketrans(_STAND_INS)
_MARKS = {stand_in: mark for mark, stand_in in _STAND_INS.items()}
_REVEAL = str.maketrans(_MARKS)
_AS_HTML = {
    spelling: escape(mark)
    for stand_in, mark in (_MARKS | {FORMULA_START: "", FORMULA_END: ""}).items()
    for spelling in (stand_in, quote(stand_in))  # The second is how a link's address has it.
}
_HIDDEN = re.compile("|".join(_AS_HTML))
_NOT_TEXT = re.compile("[\ud800-\udfff\ufdd0-\ufdef]")


def without_stand_ins(text: str) -> str:
    """Leaves only real characters, so that a text can't bring stand-ins of its own."""
    return text if text.isascii() else _NOT_TEXT.sub("\ufffd", text)


def hide(text: str) -> str:
    return text.translate(_HIDE)


def reveal(text: str) -> str:
    return text.translate(_REVEAL)


def reveal_in_html(html: str) -> str:
    return _HIDDEN.sub(lambda found: _AS_HTML[found[0]], html)
