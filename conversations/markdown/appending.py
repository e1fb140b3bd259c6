"""Finds the frames that only add plain text to a paragraph, a cell or a line of code.

Most do, and they need no rendering. What they add is escaped and goes just before a closing tag,
so a wrong guess can bring no markup, and the next rendering puts it right.
"""

import re
from html import escape
from typing import NamedTuple

_MARKS = r"""[-0-9 ,.;:!?'"()%/‘’“”–—，。、：；！？]"""
_PLAIN = re.compile(rf"(?:[^\W_]++|{_MARKS})*+\n*+")
_ADDRESS = re.compile(r"www\.|://")
_WORD_BACKWARDS = re.compile(rf"(?:{_MARKS}|[*`])*+([^\W\d_]++)")
_AFTER_WORD = re.compile(
    rf"(?:{_MARKS}|[*`]|</(?:strong|em|code)>)*+"
    r"(?P<closers></(?:p|h[1-6]|td)>(?P<cells>(?:<td[^>]*+></td>)*+)(?:</\w++>)*+)"
)
_CODE_CLOSERS = re.compile(r"</code></pre>(?:</\w++>)*+")
_LOOK_BACK = 40


class Addition(NamedTuple):
    path: list[int]
    html: str
    closers: str
    """The end of the document, which comes after it."""


def plain_addition(source: str, html: str, text: str) -> Addition | None:
    """What `text` adds to `html`, the draft of `source`. None if only rendering can tell."""
    recent = source[-_LOOK_BACK:].rpartition("\n")[2]
    before, found, after = html.rpartition("</code></pre>")
    if _CODE_CLOSERS.fullmatch(closers := found + after):
        is_added = text.isprintable() and _continues_code(recent, before, text)
        return Addition([0] * closers.count("<"), _escape(text), closers) if is_added else None
    return _in_prose(recent, html, text)


def _continues_code(line: str, html: str, text: str) -> bool:
    """Whether the line has begun within the code that `html` ends with, and is no closing fence."""
    shown = line.lstrip("> \t") or "\n" + line
    return bool(line and (shown + text).strip("`~ \t\n")) and html.endswith(_escape(shown))


def _in_prose(line: str, html: str, text: str) -> Addition | None:
    joined = text if text.startswith((" ", "\n")) else line.rpartition(" ")[2] + text
    if not _PLAIN.fullmatch(joined) or _ADDRESS.search(joined) or (")" in text and "](" in html):
        return None
    # A line that has a letter is past its list marker, and is no rule or underline.
    word = _WORD_BACKWARDS.match(line[::-1])
    if not word or (start := html.rfind(word[1][::-1])) < 0:
        return None
    if not (end := _AFTER_WORD.fullmatch(html, start + len(word[1]))):
        return None
    # A row is padded with empty cells until its own arrive.
    padding = end["cells"].count("</")
    path = [0] * (end["closers"].count("</") - padding - 1) + [padding]
    spaces = line[len(line.rstrip(" ")) :]
    return Addition(path, _escape((spaces + text).rstrip()), end["closers"])


def _escape(text: str) -> str:
    return escape(text, quote=False)
